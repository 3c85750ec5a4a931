"""Compare pando auto with CatBoost, LightGBM and XGBoost at their defaults, on real tables.

Each trainer has one thread. pando's CPU time is that of its whole job, which starts MPI, reads a
CSV file and writes the model. A peer's is that of its call to `fit`.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench import print_table
from tables import LABEL, Source, Split, split_table
from trainers import PANDO

PEERS = ["CatBoost", "LightGBM", "XGBoost"]


@dataclass(frozen=True)
class Outcome:
    loss: float
    seconds: float


def run_pando(folder: str, *arguments: str) -> float:
    """Returns the CPU seconds that the job took."""

    def seconds() -> float:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime

    before = seconds()
    command = [str(PANDO), *arguments, "--model", "m.json", "--device", "cpu", "--threads", "1"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return seconds() - before


def run_auto(split: Split, folder: str, *more: str) -> float:
    """Classes are written as text, as users have them, so that pando must infer the task."""
    table = split.train
    if split.classes:
        table = table.assign(**{LABEL: table[LABEL].map("class {:03}".format)})
    table.to_csv(f"{folder}/train.csv", index=False)
    if split.numbered_categories:
        more += ("--categorical", ",".join(split.numbered_categories))
    return run_pando(folder, "auto", "--data", "train.csv", "--label", LABEL, *more)


def try_pando(split: Split) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        seconds = run_auto(split, folder)
        split.test.drop(columns=LABEL).to_csv(f"{folder}/test.csv", index=False)
        run_pando(folder, "predict", "--data", "test.csv", "--out", "out.csv")
        predictions = pd.read_csv(f"{folder}/out.csv").select_dtypes("number").to_numpy()
    return Outcome(split.loss(predictions), seconds)


def peer_model(peer: str, split: Split) -> Any:
    if peer == "CatBoost":
        from catboost import CatBoostClassifier, CatBoostRegressor

        return (CatBoostClassifier if split.classes else CatBoostRegressor)(
            cat_features=split.categories(), thread_count=1, verbose=0, allow_writing_files=False
        )
    if peer == "LightGBM":
        from lightgbm import LGBMClassifier, LGBMRegressor

        return (LGBMClassifier if split.classes else LGBMRegressor)(n_jobs=1, verbose=-1)
    from xgboost import XGBClassifier, XGBRegressor

    return (XGBClassifier if split.classes else XGBRegressor)(n_jobs=1, enable_categorical=True)


def peer_features(peer: str, split: Split, rows: pd.DataFrame) -> pd.DataFrame:
    """CatBoost wants text in every cell of a category. To the others, a new category is missing."""
    features = rows.drop(columns=LABEL)
    for name in split.categories():
        text = features[name].astype("string")
        known = split.train[name].astype("string").dropna().sort_values().unique().astype(object)
        if peer == "CatBoost":
            features[name] = text.fillna("").astype(object)
        else:
            features[name] = text.astype(object).astype("category").cat.set_categories(known)
    return features


def try_peer(peer: str, split: Split) -> Outcome:
    model = peer_model(peer, split)
    train, test = (peer_features(peer, split, rows) for rows in (split.train, split.test))
    start = time.process_time()
    model.fit(train, split.train[LABEL])
    seconds = time.process_time() - start
    predictions = model.predict_proba(test) if split.classes else model.predict(test)
    return Outcome(split.loss(predictions), seconds)


def estimate_on_noise(split: Split) -> dict[str, Any]:
    """pando's estimate when the labels are shuffled, and a new category names pairs of rows."""
    random = np.random.default_rng(1)
    noise = {
        LABEL: random.permutation(split.train[LABEL]),
        "customer": [f"id{row // 2}" for row in random.permutation(len(split.train))],
    }
    with tempfile.TemporaryDirectory() as folder:
        run_auto(replace(split, train=split.train.assign(**noise)), folder, "--summary", "s.json")
        return dict(json.loads(Path(folder, "s.json").read_text())["estimate"])


def mean_ratio(values: list[float], others: list[float]) -> float:
    return statistics.geometric_mean(np.divide(values, others))


def print_comparison(splits: list[Split], outcomes: dict[str, list[Outcome]]) -> None:
    losses = {name: [each.loss for each in found] for name, found in outcomes.items()}
    seconds = {name: [each.seconds for each in found] for name, found in outcomes.items()}
    best = [min(row) for row in zip(*(losses[peer] for peer in PEERS), strict=True)]
    rows = [
        [
            f"`{split.name}`",
            *(f"{own[index]:#.4g}" for own in losses.values()),
            f"{losses['pando'][index] / best[index]:.3f}",
            f"{seconds['pando'][index] / seconds['CatBoost'][index]:.2f}",
        ]
        for index, split in enumerate(splits)
    ]
    means = [
        "Geometric mean",
        *(f"{mean_ratio(own, losses['CatBoost']):.3f}" for own in losses.values()),
        f"{mean_ratio(losses['pando'], best):.3f}",
        f"{mean_ratio(seconds['pando'], seconds['CatBoost']):.2f}",
    ]
    print_table(["Table", *losses, "Loss / best peer's", "CPU time / CatBoost's"], [*rows, means])
    print("\nThe last row's losses are relative to CatBoost's.")


def print_noise(splits: list[Split], estimates: list[dict[str, Any]]) -> None:
    rows = [
        [f"`{split.name}`", *(f"{got[key] / got['constant']:.4f}" for key in ("value", "held_out"))]
        for split, got in zip(splits, estimates, strict=True)
    ]
    print_table(["Shuffled labels", "Estimate / constant's", "Held-out loss / constant's"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path, help="a JSON file that lists the tables")
    parser.add_argument("folder", type=Path, help="the folder that holds their CSV files")
    parser.add_argument("--repeats", type=int, default=3, help="times are medians of so many")
    parser.add_argument("--processes", type=int, default=os.cpu_count(), help="tables at a time")
    options = parser.parse_args()
    sources = [Source(**entry) for entry in json.loads(options.list.read_text())]
    splits = [split_table(source, options.folder) for source in sources]
    trainers: dict[str, Callable[[Split], Outcome]] = {"pando": try_pando}
    trainers |= {peer: partial(try_peer, peer) for peer in PEERS}
    runs: dict[str, list[list[Outcome]]] = {name: [] for name in trainers}
    with ProcessPoolExecutor(options.processes) as pool:
        for _ in range(options.repeats):
            for name, trainer in trainers.items():
                runs[name].append(list(pool.map(trainer, splits)))
        estimates = list(pool.map(estimate_on_noise, splits))
    medians = {
        name: [
            Outcome(same[0].loss, statistics.median(run.seconds for run in same))
            for same in zip(*repeats, strict=True)
        ]
        for name, repeats in runs.items()
    }
    print_comparison(splits, medians)
    print_noise(splits, estimates)


if __name__ == "__main__":
    main()
