"""train, cv, auto and Booster: their results, the user's functions, and interruptions."""

import json
import os
import pty
import re
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

import pandoboost
from harness import (
    assert_close,
    environment,
    evaluate,
    make_rows,
    predict,
    run,
    summary_of,
    train,
    write,
)
from pandoboost import Booster, InputError, Metric, PandoClassifier, Table
from running import files_now
from scripts import make_orders, run_script, script_command


def squared(y, margin):
    return margin - y, np.ones_like(y)


def logistic(y, margin):
    chance = expit(margin)
    return chance - y, chance * (1 - chance)


def cross_entropy(y, margin):
    chance = softmax(margin, axis=1)
    return chance - np.eye(margin.shape[1])[y.astype(int)], 2 * chance * (1 - chance)


def test_cv_finds_what_tune_finds():
    make_orders().to_parquet("t.parquet")
    grid = ["max_depth=1,3", "eta=0.1,0.5"]
    run(
        "tune",
        data="t.parquet",
        label="y",
        grid=grid,
        rounds=20,
        early_stopping_rounds=3,
        model="m.json",
    )
    params = {"rounds": 20, "early_stopping_rounds": 3, "device": "cpu", "drop": []}
    found = pandoboost.cv(params, make_orders(), "y", grid={"max_depth": [1, 3], "eta": [0.1, 0.5]})
    best = found.candidates[0]
    assert len(found.candidates) == len(best.scores) == 4
    assert best.mean == pytest.approx(np.mean(best.scores))
    assert found.best_params == {"device": "cpu", "drop": [], "rounds": best.rounds, **best.params}
    assert (
        pandoboost.train(found.best_params, make_orders(), "y").to_json()
        == Path("m.json").read_text()
    )


def test_auto_gives_the_command_lines_blend():
    frame, test = make_orders(600), make_orders(200, seed=1)
    frame.to_parquet("t.parquet")
    test.to_parquet("v.parquet")
    options = {"trials": 2, "rounds": 15, "folds": 2}
    summary = summary_of(
        "auto", data="t.parquet", valid="v.parquet", label="y", model="m.json", **options
    )
    found = pandoboost.auto(frame, "y", test=test, **options)
    assert found.model.to_json() == Path("m.json").read_text()
    assert (found.metric, found.estimate, found.test) == (
        "logloss",
        summary["estimate"]["value"],
        summary["test"],
    )
    with pytest.raises(InputError, match="takes no function"):
        pandoboost.auto(frame, "y", objective=logistic)


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic", "multi:softprob"])
def test_a_booster_scores_as_the_command_line_does_for_few_rows_or_many(objective):
    x, y, _ = make_rows(objective, 300)
    train(write("d.h5", x, y), objective=objective, rounds=6, missing=0)
    model = Booster.load("model.json")
    for output in ["value", "margin", "leaf", "shap", "interactions", "class"][
        : 5 if "reg" in objective else 6
    ]:
        found = model.predict(x, output)
        assert np.array_equal(
            found.reshape(300, -1), predict("d.h5", output=output).reshape(300, -1)
        )
        assert np.array_equal(model.predict(x[:9], output), found[:9])
    assert model.evaluate(x, y) == pytest.approx(evaluate("d.h5"), rel=1e-5)
    with ThreadPoolExecutor(4) as threads:
        rows = list(threads.map(Booster.load("model.json").predict, x[:, None]))
    assert np.array_equal(np.concatenate(rows), model.predict(x))


@pytest.mark.parametrize(
    ("objective", "function", "start"),
    [
        ("reg:squarederror", squared, 0),
        ("binary:logistic", logistic, 0.5),
        ("multi:softprob", cross_entropy, 0),
    ],
)
def test_a_function_of_a_known_loss_gives_that_losss_model(objective, function, start):
    x, y, weight = make_rows(objective, 800)
    table = Table(x, y, sample_weight=weight)
    params = {"objective": objective, "rounds": 3, "max_depth": 3, "valid_fraction": 0.2}
    own = pandoboost.train(params, table, base_score=start)
    custom = pandoboost.train(params, table, obj=function)
    assert np.abs(custom.predict(x) - own.predict(x)).max() < 2e-3
    assert pandoboost.train(params, table, obj=function, init_model=custom).rounds == 6


def test_a_classifier_gives_its_function_the_link_of_its_classes():
    for function, kind in ((logistic, "binary"), (cross_entropy, "multi")):
        x, y, _ = make_rows(kind, 500)
        model = PandoClassifier(objective=function, n_estimators=20).fit(x, y.astype(str))
        assert model.score(x, y.astype(str)) > 0.95
        assert_close(model.predict_proba(x).sum(axis=1), np.ones(500))


def test_a_metric_function_sees_its_set_and_drives_early_stopping():
    x, y, weight = make_rows("binary")
    params = {
        "objective": "binary:logistic",
        "early_stopping_rounds": 4,
        "eval_train": True,
        "valid_fraction": 0.3,
    }
    table = Table(x, y, sample_weight=weight)
    own = pandoboost.train(params, table, eval_metric="auc")
    custom = pandoboost.train(
        params, table, eval_metric=Metric(roc_auc_score, higher_is_better=True)
    )
    assert custom.rounds == own.rounds < 90
    for rows, curves in custom.history.items():
        assert list(curves) == ["logloss", "roc_auc_score"]
        assert curves["roc_auc_score"] == pytest.approx(own.history[rows]["auc"], rel=1e-6)
    found = pandoboost.cv(
        {"rounds": 3}, x, y, objective=squared, eval_metric=lambda y, p: np.abs(y - p).mean()
    )
    plain = pandoboost.cv({"rounds": 3, "base_score": 0, "eval_metric": "mae"}, x, y)
    assert found.candidates[0].scores == pytest.approx(plain.candidates[0].scores, rel=1e-5)
    assert found.best_params["objective"] is squared


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"objective": lambda y, margin: margin}, "must return two arrays"),
        ({"objective": lambda y, margin: (y[1:], y)}, r"returned the shape \(99,\)"),
        (
            {"objective": lambda y, margin: (y * np.nan, y)},
            "row 0 .*<lambda> gave a gradient .* not finite",
        ),
        (
            {"eval_metric": lambda y, p, sample_weight: np.nan},
            "gave nan, which is not a finite number",
        ),
        ({"eval_metric": lambda y, p: 0}, "must take `sample_weight`"),
        ({"objective": "survival:cox", "obj": squared}, "cannot replace the loss of survival:cox"),
        ({"callbacks": [object()]}, "a callback is a function of a Round"),
        ({"max_dept": 3}, "did you mean `max_depth`"),
        ({"max_depth": 2.5}, "`max_depth` must be a whole number"),
        ({"eta": object()}, "`eta` cannot be of the type object"),
        ({"gpus": 0}, "`gpus` must be a whole number from 1"),
        ({"comm": "world"}, "must be an mpi4py communicator"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(given, message):
    x, y, _ = make_rows("reg", 100)
    with pytest.raises(InputError, match=message):
        pandoboost.train({}, Table(x, y, sample_weight=np.ones(100)), **given)


class OwnError(Exception):
    pass


@pytest.mark.parametrize("kind", [OwnError, KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize("place", ["objective", "eval_metric", "callbacks"])
def test_an_exception_in_a_function_is_raised_as_it_was_within_the_round(place, kind):
    x, y, _ = make_rows("reg", 200)
    calls, raised = [], kind("the third")

    def function(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise raised
        return squared(*arguments) if place == "objective" else 0

    with pytest.raises(kind) as caught:
        pandoboost.train({}, x, y, **{place: [function] if place == "callbacks" else function})
    assert caught.value is raised
    assert len(calls) == 3
    assert pandoboost.train({"rounds": 2}, x, y).rounds == 2


def test_a_callback_ends_the_fit_and_may_itself_call_the_engine():
    x, y, _ = make_rows("reg", 200)
    other, seen = pandoboost.train({"rounds": 4}, x, y), []

    def callback(ended):
        seen.append((ended.number, ended.planned, ended.metrics["train"]["rmse"]))
        other.predict(x)
        return ended.number == 4

    assert pandoboost.train({"rounds": 9}, x, y, callbacks=[callback]).to_json() == other.to_json()
    assert seen == [(1 + at, 9, value) for at, value in enumerate(other.history["train"]["rmse"])]


@pytest.mark.parametrize("call", [pandoboost.train, pandoboost.cv])
def test_ctrl_c_from_another_thread_stops_with_a_checkpoint(call):
    """That thread can run only if the GIL is released, and it waits for the fit to be under way."""
    x, y, _ = make_rows("reg", 300)

    def interrupt():
        while not files_now("saved/**/round-*"):
            threading.Event().wait(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    params = {
        "max_depth": 1,
        "rounds": 5_000_000,
        "checkpoint": Path("saved"),
        "checkpoint_every": "50r",
    }
    with pytest.raises(KeyboardInterrupt):
        call(params, x, y)
    signal.signal(signal.SIGINT, handler)
    if call is pandoboost.train:
        seen = []
        model = pandoboost.train(
            params, x, y, callbacks=[lambda ended: not seen.append(ended.number)]
        )
        assert seen[0] > 50
        assert (
            model.to_json() == pandoboost.train({"max_depth": 1, "rounds": seen[0]}, x, y).to_json()
        )


FIT = """
import numpy as np, pandoboost
x = np.random.default_rng(0).random((100, 3))
pandoboost.train({{"rounds": 7}}, x, x[:, 0] > x[:, 1], {})
"""


def test_progress_is_a_bar_on_a_terminal_and_otherwise_only_if_asked():
    slow = "callbacks=[lambda ended: __import__('time').sleep(0.2)]"
    command, env = script_command(FIT.format(slow))
    ours, theirs = pty.openpty()
    subprocess.run(
        command, env=environment(**env, TQDM_NCOLS=90, TQDM_NROWS=9), stderr=theirs, check=True
    )
    assert re.search(r"7/7 .*train-rmse", os.read(ours, 9999).decode())
    os.close(ours)
    os.close(theirs)
    assert run_script(FIT.format(slow)).stderr == ""
    assert re.findall(
        r"^round (\d) of 7: train-rmse", run_script(FIT.format("verbose=3")).stderr, re.M
    ) == list("1367")


def test_importing_loads_no_heavy_package_and_no_mpi():
    code = "import json, sys, pandoboost\n"
    code += "print(json.dumps([*sys.modules, open('/proc/self/maps').read()]))"
    *modules, libraries = json.loads(run_script(code).stdout)
    assert not {"sklearn", "pandas", "pyarrow", "scipy", "mpi4py", "tqdm"} & set(modules)
    assert not re.search("libmpi|libhdf5", libraries)


@pytest.mark.parametrize("place", ["objective", "eval_metric"])
def test_ctrl_c_within_a_function_waits_for_the_round_and_its_checkpoint(place):
    x, y, _ = make_rows("reg", 200)
    calls = []

    def function(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            signal.raise_signal(signal.SIGINT)
            threading.Event().wait(0.05)
        return squared(*arguments) if place == "objective" else 0

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        pandoboost.train({place: function}, x, y, checkpoint="saved")
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler
    assert len(calls) == 3
    assert pandoboost.train({place: function}, x, y, checkpoint="saved", rounds=5).rounds == 5
    assert len(calls) == 5


def test_functions_of_one_name_each_get_a_curve():
    x, y, _ = make_rows("reg", 100)
    metrics = [lambda y, p: 1, Metric(lambda y, p: 2, higher_is_better=1)]
    history = pandoboost.train({"rounds": 1, "eval_metric": metrics}, x, y).history["train"]
    assert (history["<lambda>"], history["<lambda>_2"]) == ([1], [2])


def test_an_exit_while_an_array_is_being_read_is_not_lost():
    class Exiting:
        shape, dtype = (100, 2), np.dtype("f4")

        def __getitem__(self, rows):
            raise SystemExit(3)

    with pytest.raises(SystemExit):
        pandoboost.train({}, Exiting(), np.zeros(100))


def test_python_exits_cleanly_while_another_thread_trains():
    code = """
import threading, numpy as np, pandoboost
x, started = np.random.rand(100, 3), threading.Event()
def fit():
    pandoboost.train({"rounds": 10**7}, x, x[:, 0] > x[:, 1], callbacks=[lambda _: started.set()])
threading.Thread(target=fit, daemon=True).start()
started.wait()
"""
    assert run_script(code).stderr == ""
