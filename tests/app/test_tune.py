"""Cross-validated searches: one answer, honest scores, and a command that gives the winner."""

import json
import os
import random
import shlex
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from harness import make_rows, predict, read, refusal, run, summary_of, train, write
from running import Running, dies_soon, files_now
from tasks import make_table, settings_of

OUTPUTS = {"results": "cv.csv", "model": "best.json", "out_of_fold": "held.csv"}
GRID = ["depth=2,4", "learning_rate=0.1,0.5", "iterations=2,6"]
SEARCH = {"data": "d.h5", "objective": "binary:logistic", "subsample": 0.8, "grid": GRID}


@pytest.fixture(autouse=True)
def data(in_a_scratch_folder):
    write("d.h5", *make_rows("binary", 800))


def tune(**options):
    """The bytes of the outputs, and the summary."""
    done = run("tune", summary="summary.json", **{**OUTPUTS, **options})
    summary = json.loads(Path("summary.json").read_text())
    assert done.stdout == summary["train_command"] + "\n"
    return [Path(path).read_bytes() for path in OUTPUTS.values()], summary


def results():
    return pd.read_csv("cv.csv", engine="pyarrow")


def assert_the_command_gives_the_winner(summary):
    best = Path("best.json").read_bytes()
    Path("best.json").unlink()
    run(*shlex.split(summary["train_command"])[1:], gpu="cuda" in summary["train_command"])
    assert Path("best.json").read_bytes() == best


def test_one_answer_on_any_ranks_and_back_end():
    expected, summary = tune(**SEARCH)
    assert (len(summary["candidates"]), summary["fits"], summary["groups"]) == (8, 16, 1)
    assert_the_command_gives_the_winner(summary)
    for where in ({"ranks": 2}, {"ranks": 5}, {"gpu": True}, {"gpu": True, "ranks": 3}):
        outputs, other = tune(**SEARCH, **where, block_size=512)
        assert outputs == expected
        assert other["groups"] == where.get("ranks", 1)
        assert other["history"] == summary["history"]


def test_groups_are_as_small_as_hold_the_data():
    write("d.h5", *make_rows("binary", 20_000, columns=40))
    search = {
        **SEARCH,
        "grid": ["eta=0.1,0.5"],
        "rounds": 2,
        "max_depth": 2,
        "max_bin": 8,
        "folds": 2,
    }
    expected, _ = tune(**search)
    for limit, ranks, groups in (("1100K", 5, 2), ("1100K", 3, 1), ("600K", 2, 1)):
        outputs, summary = tune(**search, gpu=True, ranks=ranks, memory_limit=limit)
        assert (outputs, summary["groups"]) == (expected, groups)


def test_scores_are_scikit_learns_and_best_first():
    tune(**SEARCH, eval_metric="logloss,auc", ranks=2)
    table, held = results(), pd.read_csv("held.csv")
    folds = [f"fold_{fold}" for fold in range(4)]
    assert list(table) == ["max_depth", "eta", "rounds", "mean", "std", *folds]
    assert table["mean"].is_monotonic_decreasing
    assert table["mean"].to_numpy() == pytest.approx(table[folds].mean(axis=1))
    assert table["std"].to_numpy() == pytest.approx(table[folds].std(axis=1, ddof=0))
    y, weight = read("d.h5", "y"), read("d.h5", "weight")
    for fold, rows in held.groupby("fold"):
        score = metrics.roc_auc_score(
            y[rows.index], rows.prediction, sample_weight=weight[rows.index]
        )
        assert table[folds[fold]][0] == pytest.approx(score, rel=1e-7)
    # A candidate with fewer rounds is read off the longer run, and scores as it would alone.
    tune(**{**SEARCH, "grid": ["depth=4"]}, eta=0.1, rounds=2, eval_metric="auc")
    shorter = table.query("max_depth == 4 and eta == 0.1 and rounds == 2")
    assert results()[folds].to_numpy().tolist() == shorter[folds].to_numpy().tolist()


@pytest.mark.parametrize("task", ["squared", "quantiles", "gamma"])
def test_a_folds_own_labels_have_no_effect_on_its_predictions(task):
    table, options = make_table(task, 600), {"rounds": 3, **settings_of(task)}
    tune(data=table.write("d.h5"), **options)
    before = pd.read_csv("held.csv")
    own = before.fold == 1
    table.y[own] = 1000
    tune(data=table.write("d.h5"), **options)
    changed = (pd.read_csv("held.csv") != before).any(axis=1)
    assert list(changed) == list(~own)


def test_random_labels_score_a_half():
    x, _, _ = make_rows("binary", 20_000)
    write("d.h5", x, np.random.default_rng(1).random(20_000) < 0.3)
    tune(**SEARCH, eval_metric="auc")
    assert np.abs(results()["mean"] - 0.5).max() < 0.015


def folds_of(**options):
    run("tune", data="d.h5", rounds=1, max_depth=1, out_of_fold="held.h5", **options)
    return read("held.h5", "fold")


@pytest.mark.parametrize("count", [2, 5, 7])
def test_folds_are_even_in_each_class_and_come_from_the_seed(count):
    x, y, _ = make_rows("multi", 503)
    write("d.h5", x, y := np.sort(y))
    folds = folds_of(objective="multi:softprob", folds=count)
    for rows in (y >= 0, *(y == label for label in range(4))):
        assert np.ptp(np.bincount(folds[rows], minlength=count)) <= 1
    assert read("held.h5", "prediction").sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert list(folds_of(objective="multi:softprob", folds=count, ranks=3)) == list(folds)
    assert np.mean(folds_of(objective="multi:softprob", folds=count, seed=1) == folds) < 0.6


def test_groups_and_queries_stay_whole():
    table = make_table("ndcg", 900)
    table.write("d.h5")
    folds = folds_of(objective="rank:ndcg", folds=3, ranks=5)
    by_query = pd.Series(folds).groupby(table.qid)
    assert by_query.nunique().max() == 1
    assert np.ptp(by_query.first().value_counts()) <= 1

    sites = np.random.default_rng(0).choice([f"site {n}" for n in range(8)], 900).astype("S")
    with h5py.File("d.h5", "a") as file:
        file["t"], file["site"] = (
            np.rec.fromarrays([*table.x.T[:2], sites], names="a,b,site"),
            sites,
        )
    search = {"data": "d.h5", "features": "t", "fold_group": "site", "rounds": 2}
    outputs, summary = tune(**search)
    assert list(pd.Series(sites).groupby(pd.read_csv("held.csv").fold).nunique()) == [2] * 4
    assert summary["features"] == 2
    assert_the_command_gives_the_winner(summary)
    assert tune(**search, ranks=5)[0] == outputs
    _, summary = tune(**search, valid_fraction=0.3)
    assert pd.read_csv("held.csv").fold.groupby(sites).nunique().max() == 1
    assert_the_command_gives_the_winner(summary)
    assert "8 groups or queries" in refusal("tune", folds=9, **search)
    assert "changes within a query" in refusal("tune", objective="rank:ndcg", **search)


def test_trials_are_drawn_by_the_seed_and_stop_early():
    grid = [
        "eta=0.05..0.9:log",
        "max_depth=2..5",
        "max_bin=16,64",
        "grow_policy=lossguide,depthwise",
    ]
    search = {**SEARCH, "grid": grid, "trials": 12, "rounds": 200, "early_stopping_rounds": 3}
    outputs, summary = tune(**search)
    table = results()
    assert len(table) == table.eta.nunique() == 12
    assert table.eta.between(0.05, 0.9).all() and set(table.max_depth) <= {2, 3, 4, 5}
    assert set(table.max_bin) == {16, 64}
    bests = [np.argmin(curve) + 1 for curve in summary["fold_history"]]
    assert [len(curve) for curve in summary["fold_history"]] == [best + 3 for best in bests]
    assert table.best_round[0] == int(np.mean(bests) + 0.5)
    assert f"--rounds {table.best_round[0]} " in summary["train_command"]
    assert_the_command_gives_the_winner(summary)
    held, y, weight = pd.read_csv("held.csv"), read("d.h5", "y"), read("d.h5", "weight")
    rows = held.fold == 2
    score = metrics.log_loss(y[rows], held.prediction[rows], sample_weight=weight[rows])
    assert table.fold_2[0] == pytest.approx(score, rel=1e-5)
    assert tune(**search, ranks=3)[0] == outputs
    assert tune(**search, seed=1)[0][0] != outputs[0]


def test_halving_drops_the_worse_half_after_each_fold():
    search = {**SEARCH, "grid": ["depth=1,2,3,4", "learning_rate=0.1,0.5"], "rounds": 6}
    tune(**search)
    whole = results().set_index(["max_depth", "eta"])
    outputs, summary = tune(**search, halving=True)
    halved = results().set_index(["max_depth", "eta"])
    left = whole
    for fold, count in enumerate([4, 2, 1, 1]):
        scores = halved[f"fold_{fold}"].dropna()
        assert scores.to_dict() == left[f"fold_{fold}"].to_dict()
        so_far = left[[f"fold_{number}" for number in range(fold + 1)]].mean(axis=1)
        left = left.loc[so_far.nsmallest(count).index]
    assert (halved.index[0], summary["fits"]) == (left.index[0], 15)
    assert_the_command_gives_the_winner(summary)
    assert tune(**search, halving=True, ranks=3, gpu=True, checkpoint="saved")[0] == outputs
    assert tune(**search, halving=True, checkpoint="saved")[0] == outputs


def test_the_other_options_of_train_apply():
    table = make_table("poisson", 600)
    table.offset = np.linspace(-1, 1, 600)
    common = {"data": table.write("a b.h5"), "base_margin": "offset", "drop": "6,7"}
    Path("first.json").write_bytes(train(objective="count:poisson", rounds=2, **common)[0])
    Path("grid.json").write_text(json.dumps({"grid": {"depth": [1, 3], "lambda": 2}, "rounds": 3}))
    common |= {"init_model": "first.json", "monotone_constraints": "(0,1)", "config": "grid.json"}
    outputs, summary = tune(**common, valid_fraction=0.2, split_out="split.h5", eval_train=True)
    held = pd.read_csv("held.csv")
    assert list(held.fold == -1) == list(read("split.h5", "valid") == 1)
    assert list(held.prediction.isna()) == list(held.fold == -1)
    assert set(summary["refit"]) == {"train", "valid"} and summary["history"]["train"]
    assert_the_command_gives_the_winner(summary)
    assert tune(**common, valid_fraction=0.2, ranks=2, gpu=True)[0] == outputs
    _, summary = tune(**common, valid="a b.h5")
    assert_the_command_gives_the_winner(summary)
    assert predict("a b.h5", "best.json", drop="6,7", base_margin="offset").min() > 0


LONG = {**SEARCH, "grid": ["depth=2,3", "max_bin=16,32"], "rounds": 150, "folds": 2, **OUTPUTS}


def saved_files():
    return set(files_now("saved/**/*.pando") + files_now("saved/**/pando.lock"))


def test_a_search_that_is_killed_at_any_moment_ends_the_same():
    expected, _ = tune(**LONG)
    rng, log = random.Random(8), ""
    for turn in range(8):
        before = saved_files()
        with Running(
            "tune", checkpoint="saved", checkpoint_every="10r", ranks=1 + turn % 3, **LONG
        ) as job:
            while job.process.poll() is None and len(saved_files() - before) < 3:
                time.sleep(0.001)
            time.sleep(rng.random() * 0.01)
            job.kill()
            log += job.process.stderr.read()
    assert "resuming from round" in log
    assert tune(**LONG, checkpoint="saved", ranks=5)[0] == expected
    outputs, summary = tune(**LONG, checkpoint="saved")
    assert (outputs, summary["resumed_fits"]) == (expected, 8)
    assert "histograms" not in summary["phase_seconds"]

    Path("saved/pando-search/fit-000003.pando").write_bytes(b"damaged")
    outputs, summary = tune(**LONG, checkpoint="saved")
    assert (outputs, summary["resumed_fits"]) == (expected, 7)
    assert "--folds is 3, and was 2" in refusal("tune", checkpoint="saved", **{**LONG, "folds": 3})
    write("d.h5", *make_rows("binary", 800, seed=1))
    assert "the features of --data differ" in refusal("tune", checkpoint="saved", **LONG)


ENDLESS = {**SEARCH, "grid": ["eta=0.1,0.2"], "rounds": 5_000_000, "ranks": 3}


def test_a_signal_to_one_group_stops_them_all():
    with Running("tune", checkpoint="saved", checkpoint_every="50r", **ENDLESS) as job:
        while len(files_now("saved/*/fit-*/pando.lock")) < 3:
            assert job.process.poll() is None
            time.sleep(0.05)
        os.kill(job.ranks()[2], signal.SIGUSR1)
        assert "stopped on SIGUSR1" in job.finish(75)


def test_a_frozen_group_ends_the_search():
    with Running("tune", comm_timeout=3, **ENDLESS) as job:
        job.await_line("^loaded in")
        time.sleep(0.5)
        frozen = job.ranks()[1]
        os.kill(frozen, signal.SIGSTOP)
        job.await_line("no answer for .* from rank 1")
        job.finish(1)
        assert dies_soon(frozen)


@pytest.mark.parametrize("held_out", [{"valid": "d.h5"}, {"valid_fraction": 0.2}])
def test_a_test_set_is_scored_even_if_no_model_is_saved(held_out):
    search = {"data": "d.h5", "grid": "depth=1,2", "rounds": 3, "folds": 2, **held_out}
    scores = summary_of("tune", **search)["refit"]
    assert scores["valid"]
    assert scores == summary_of("tune", model="m.json", **search)["refit"]


def test_suspending_the_whole_job_is_no_silence():
    with Running("tune", comm_timeout=2, checkpoint="saved", **ENDLESS) as job:
        job.await_line("^loaded in")
        job.suspend_then_stop(3, resumed_for=1)
        job.finish(75)
    for path in Path("saved").glob("*/fit-*/round-*"):
        path.write_bytes(b"")
    with Running("tune", checkpoint="saved", quiet=True, **ENDLESS) as job:
        for _ in range(3):  # Each group is heard.
            job.await_line("is damaged")


def test_odd_names_reach_the_summary_and_the_command():
    x, y, _ = make_rows("reg", 100)
    name = os.fsdecode(b"caf\xe9.h5")
    with h5py.File(name, "w") as file:
        file["t"] = np.rec.fromarrays([x[:, 0], x[:, 2], y], names="a,--z,y")
    done = run("tune", "--drop=--z", data=name, label="y", rounds=1, summary="summary.json")
    assert " --drop=--z " in done.stdout
    assert json.loads(Path("summary.json").read_text())["rounds"] == 1


def test_a_fit_that_fails_in_one_group_ends_the_others():
    search = {"data": "d.h5", "grid": ["eta=0.1,1e30"], "rounds": 5_000_000, "folds": 2, "ranks": 4}
    assert "of eta=1e+30: the gradients overflow" in refusal("tune", **search)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": ["depth=3,1.5"]}, "--grid depth must be a whole number"),
        ({"grid": ["dept=3"]}, "did you mean depth?"),
        ({"grid": ["depth=3,", "4"]}, "--grid depth is empty"),
        ({"grid": ["depth"]}, "takes NAME=A,B,C"),
        ({"grid": ["depth=3", "max_depth=4"]}, "sets max-depth a second time"),
        ({"grid": ["seed=1,2"]}, "cannot be searched"),
        ({"grid": ["eta=0.1..0.3"]}, "needs --trials"),
        ({"grid": ["lambda=0..1:log"], "trials": 2}, "above 0 for :log"),
        ({"grid": ["eta=0.3..0.1"], "trials": 2}, "must rise"),
        ({"trials": 2}, "needs a --grid"),
        (
            {
                "grid": [
                    f"{name}=1,2,3,4,5,6,7" for name in ("eta", "alpha", "gamma", "lambda", "depth")
                ]
            },
            "16807 candidates",
        ),
        ({"grid": ["base_score=0.5,2"], "objective": "binary:logistic"}, "is a probability"),
        ({"grid": ["huber_slope=1,2"], "objective": "reg:pseudohubererror"}, "changes the meaning"),
        ({"out_of_fold": "held.txt"}, "cannot tell the format"),
        ({"results": "d.h5"}, "would destroy one"),
    ],
)
def test_a_bad_search_is_refused_before_any_row_is_binned(options, message):
    log = run("tune", data="d.h5", status=2, **options).stderr
    assert message in log.splitlines()[-1]
    assert "loaded in" not in log


def test_too_few_rows_for_the_folds_are_refused():
    write("d.h5", np.eye(9), np.arange(9) == 0)
    assert "has 9 rows of some weight" in refusal("tune", data="d.h5", folds=10)
    assert "cannot score a fold" in refusal("tune", data="d.h5", eval_metric="auc", ranks=2)
