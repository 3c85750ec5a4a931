"""Run pando and its peers in turn on the same data, cores and settings, and print the ratios."""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple, replace
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

import workloads
from suite import CLICKS, SUITE, WIDE_CLICKS, Job, Result, Workload
from trainers import PANDO, PEERS, TRAINERS, VARIANTS, time_whole_job

Results = dict[str, dict[str, Result]]  # By workload, then trainer.


def data_files(workload: Workload, folder: Path) -> tuple[str, str]:
    """The training and test files, which are written if they are not there."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for seed, rows in enumerate((workload.rows, workload.rows // 5)):
        path = folder / f"{workload.name}-{rows}-{seed}.h5"
        if not path.exists():
            workloads.write(workload.name, rows, f"{path}.partial", seed)
            Path(f"{path}.partial").rename(path)
        with path.open("rb") as file:  # Or whichever trainer runs first would fill the cache.
            while file.read(1 << 24):
                pass
        paths.append(str(path))
    return paths[0], paths[1]


def compare(job: Job, names: list[str], repeats: int) -> dict[str, Result]:
    """Each trainer's medians. They take turns, so that a slow spell falls on all alike."""
    runs: dict[str, list[Result]] = {name: [] for name in names}
    for _ in range(repeats):
        for name in names:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                runs[name].append(process.submit(TRAINERS[name], job).result())
            print(job.workload.name, name, runs[name][-1], file=sys.stderr)
    return {
        name: Result(*map(median, zip(*map(astuple, results), strict=True)))
        for name, results in runs.items()
    }


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print()
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(cells) + " |")


def print_medians(results: Results) -> None:
    print_table(
        ["Workload", "Trainer", "Load, s", "Train, s", "Predict, s", "Peak, MB", "Test loss"],
        [
            [
                *(f"`{workload}`", name),
                *(f"{got.load:.2f}", f"{got.train:.2f}", f"{got.predict:.3f}"),
                *(f"{got.peak / 1e6:,.0f}", f"{got.loss:.4g}"),
            ]
            for workload, by_trainer in results.items()
            for name, got in by_trainer.items()
        ],
    )


def print_ratios(results: Results, peers: list[str]) -> None:
    """Speeds are against the fastest peer, and the rest against the first."""
    first = peers[0]
    rows, all_ratios = [], []
    for workload, by_trainer in results.items():
        ours, theirs = by_trainer["pando"], by_trainer[first]
        ratios = [
            min(by_trainer[peer].train for peer in peers) / ours.train,
            min(by_trainer[peer].load for peer in peers) / ours.load,
            theirs.train / ours.train,
            theirs.predict / ours.predict,
            ours.peak / theirs.peak,
        ]
        all_ratios.append(ratios)
        loss = f"{ours.loss / theirs.loss - 1:+.2%}"
        rows.append([f"`{workload}`", *(f"{ratio:.2f}x" for ratio in ratios), loss])
    means = map(geometric_mean, zip(*all_ratios, strict=True))
    rows.append(["Geometric mean", *(f"{mean:.2f}x" for mean in means), ""])
    header = ["Workload", "Training speed / fastest peer", "Load speed / fastest peer"]
    header += [
        f"{what} / {first}" for what in ("Training speed", "Prediction speed", "Memory", "Loss")
    ]
    print_table(header, rows)


def print_variants(results: Results, variants: list[str]) -> None:
    senders = [name for name in variants if any(got[name].traffic for got in results.values())]
    header = [f"Training speed of {name} / pando" for name in variants]
    header += [f"Bytes of {name} / plain allreduce" for name in senders]
    rows = []
    for workload, got in results.items():
        ratios = [got["pando"].train / got[name].train for name in variants]
        ratios += [got[name].traffic for name in senders]
        rows.append([f"`{workload}`", *(f"{ratio:.2f}x" for ratio in ratios)])
    print_table(["Workload", *header], rows)


def print_checkpoint_costs(results: Results) -> None:
    """The first column is timed within one run, so it is far less noisy than the second."""
    rows = []
    for workload, got in results.items():
        plain, saving = got["pando"], got["pando-checkpoints"]
        whole = (saving.load + saving.train) / (plain.load + plain.train)
        rows.append([f"`{workload}`", f"{saving.saving:.2%}", f"{whole:.2f}x"])
    print_table(["Workload", "Checkpoints / the run", "Load and rounds / pando"], rows)


def print_cost_of_columns(job: Job, folder: Path, repeats: int) -> None:
    """Times pando on `clicks` and on ten times its columns, in turn."""
    wide = replace(WIDE_CLICKS, rows=job.workload.rows)
    jobs = (job, Job(wide, *data_files(wide, folder), job.threads, job.device))
    runs = [[compare(each, ["pando"], 1)["pando"] for each in jobs] for _ in range(repeats)]
    figures = [[(got.train, got.load + got.train, got.peak) for got in pair] for pair in runs]
    narrow_medians, wide_medians = np.median(figures, axis=0)
    ratios = [f"{ratio:.2f}x" for ratio in wide_medians / narrow_medians]
    print_table(
        ["", "Training time", "With loading", "Memory"],
        [["Ten times the columns / `clicks`", *ratios]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", nargs="+", choices=SUITE, default=list(SUITE))
    parser.add_argument("--peer", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--variant", nargs="*", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows")
    parser.add_argument(
        "--device",
        choices=["cpu", "cuda"],
        default="cpu",
        help="of pando and XGBoost; cuda needs CuPy, and gpu.py times a GPU's rounds more exactly",
    )
    parser.add_argument("--data", type=Path, default=PANDO.parents[1] / "bench-data")
    options = parser.parse_args()

    results: Results = {}
    jobs: dict[str, Job] = {}
    for name in options.workload:
        workload = replace(SUITE[name], rows=round(SUITE[name].rows * options.scale))
        job = Job(workload, *data_files(workload, options.data), options.threads, options.device)
        jobs[name] = job
        results[name] = compare(job, ["pando", *options.variant, *options.peer], options.repeats)
    if options.peer:
        print_ratios(results, options.peer)
    if options.variant:
        print_variants(results, options.variant)
    if "pando-checkpoints" in options.variant:
        print_checkpoint_costs(results)
    if CLICKS.name in jobs:
        print_cost_of_columns(jobs[CLICKS.name], options.data, options.repeats)
    print_medians(results)
    small = replace(SUITE["higgs"], rows=7000)
    job = Job(small, *data_files(small, options.data), options.threads, options.device)
    seconds = median(time_whole_job(job) for _ in range(options.repeats))
    print(f"\nA whole job of 100 rounds on 7,000 rows of `higgs` takes {seconds:.2f} s.")


if __name__ == "__main__":
    main()
