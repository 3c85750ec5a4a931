"""Python on several ranks and GPUs: one answer, shared failures, and jobs that stop and resume."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest

from harness import ROOT, make_rows, train, write
from running import Running
from scripts import (
    EMULATED_GPUS,
    EMULATED_PACKAGE,
    ON_RANKS,
    make_orders,
    run_script,
)

FIT = """
import pandas as pd, pandoboost
from pandoboost import PandoClassifier
frame, valid = pd.read_parquet("t.parquet"), pd.read_parquet("v.parquet")
def fit(frame, valid, **where):
    model = PandoClassifier(n_estimators=40, early_stopping_rounds=2, subsample=0.8, **where)
    training, held_out = ((rows.drop(columns="y"), rows["y"]) for rows in (frame, valid))
    return model.fit(*training, eval_set=[held_out])
"""


@pytest.fixture
def expected():
    make_orders().to_parquet("t.parquet")
    make_orders(400, seed=1).to_parquet("v.parquet")
    options = {"rounds": 40, "early_stopping_rounds": 2, "subsample": 0.8}
    return train("t.parquet", valid="v.parquet", label="y", **options)[0]


def test_a_frame_three_ranks_two_gpus_and_the_command_line_give_the_same_bytes(expected):
    run_script(FIT + "fit(frame, valid).save_model('alone.json')")
    # The second rank has no training rows, and the last has no validation rows.
    on_ranks = """
import pickle, sklearn.base
cuts, valid_cuts = [0, 1100, 1100, 1500], [0, 150, 400, 400]
own = frame[slice(*cuts[comm.rank :][:2])]
model = fit(own, valid[slice(*valid_cuts[comm.rank :][:2])], comm=comm)
assert list(model.classes_) == ["late", "on time"]
assert sklearn.base.clone(model).comm is comm and pickle.loads(pickle.dumps(model)).comm is None
model.save_model(f"rank-{comm.rank}.json")
together = np.concatenate(comm.allgather(model.get_booster().predict(own, comm=comm)))
assert np.array_equal(together, model.predict_proba(frame)[:, 1])
"""
    run_script(ON_RANKS + FIT + on_ranks, ranks=3)
    on_gpus = """
import logging, numpy as np
logging.basicConfig(level="INFO")
model = fit(frame, valid, gpus=2)
model.save_model("gpus.json")
booster = model.get_booster()
assert np.array_equal(booster.predict(frame, gpus=2), booster.predict(frame, device="cpu"))
"""
    log = run_script(FIT + on_gpus, gpu=True).stderr
    assert re.search(r"rank 1 on \S+: GPU 1", log)
    for name in ("alone", "rank-0", "rank-1", "rank-2", "gpus"):
        assert Path(f"{name}.json").read_bytes() == expected, name


FUNCTIONS = """
import numpy as np, pandas as pd, pandoboost
def cubic(y, margin):
    return (margin - np.eye(3, dtype="f4")[y.astype(int)]) ** 3, 1 + margin * margin
def median(y, p):
    return np.median(np.arange(len(y)) * p[:, 0] - y)
frame = pd.read_parquet("t.parquet").assign(y=lambda rows: rows["account"] % 3)
def results(frame, **where):
    params = {"objective": "multi:softprob", "obj": cubic, "eval_metric": median}
    where.update(rounds=3, max_depth=3)
    model = pandoboost.train(params, frame, "y", valid_fraction=0.2, **where)
    found = pandoboost.cv(params, frame, "y", folds=2, **where)
    blend = pandoboost.auto(frame, "y", folds=2, trials=2, class_weight="balanced", **where)
    return model.to_json(), model.history, found.candidates, blend.model.to_json(), blend.estimate
"""


@pytest.mark.parametrize(("ranks", "gpu"), [(3, False), (1, True), (2, True)])
def test_functions_and_searches_give_one_answer(ranks, gpu):
    make_orders(600).to_parquet("t.parquet")
    device = "cuda" if gpu else "cpu"
    own = (
        f"frame[600 * comm.rank // {ranks} : 600 * (comm.rank + 1) // {ranks}], comm=comm"
        if ranks > 1
        else "frame, gpus=2"
    )
    check = f"assert results({own}, device='{device}') == results(frame, device='cpu')"
    run_script(ON_RANKS * (ranks > 1) + FUNCTIONS + check, ranks=ranks, gpu=gpu)


def test_arrays_sparse_rows_queries_and_files_on_ranks():
    x, y, _ = make_rows("multi", 600)
    write("d.h5", x, y)
    make_orders().to_csv("t.csv", index=False)
    code = """
from scipy import sparse
import h5py
x, y = (h5py.File("d.h5")[name][()] for name in "Xy")
own = slice(200 * comm.rank, 200 * comm.rank + 200)
def same(whole, part):
    together = pandoboost.train({"rounds": 3}, *part, comm=comm)
    assert together.to_json() == pandoboost.train({"rounds": 3}, *whole).to_json()
wide = sparse.random(600, 3000, 0.01, "csr", random_state=0)
same((wide, y), (wide[own], y[own]))
same((x, y), (x[own].astype("g"), y[own]))
same((x, y), ("d.h5",))
same(("t.csv", "y"), ("t.csv", "y"))
ranker = pandoboost.PandoRanker(n_estimators=3, valid_fraction=0.3)
whole = ranker.fit(x, y, group=[20] * 30).get_booster().to_json()
assert ranker.fit(x[own], y[own], group=[20] * 10, comm=comm).get_booster().to_json() == whole
"""
    run_script(ON_RANKS + code, ranks=3)


def test_ranks_that_disagree_or_fail_all_hear_of_it_and_can_go_on():
    make_orders(300).to_parquet("t.parquet")
    code = """
frame, is_odd = pd.read_parquet("t.parquet"), comm.rank == 1
def fit(odd_frame=frame, **odd):
    own, more = (odd_frame, odd) if is_odd else (frame, {})
    return pandoboost.train({"rounds": 5}, own, "y", comm=comm, **more)
def refused(message, *arguments, **odd):
    with pytest.raises(pandoboost.InputError, match=message):
        fit(*arguments, **odd)
refused("disagree: `max_depth` is 3 on rank 1, but unset on rank 0", max_depth=3)
renamed = frame.rename(columns={"shop": "store"})
refused("disagree: column 2 of .* is 'store' on rank 1, but 'shop' on rank 0", renamed)
refused("disagree: column 9 of .* is 'more' on rank 1, but absent on rank 0", frame.assign(more=1))
refused("disagree: column 2 .* holds numbers on rank 1, but text on rank 0", frame.assign(shop=1))
refused("disagree: the custom metric is <lambda>", eval_metric=lambda y, p: 0)
refused("rank 1 raised .*`eta` cannot be|^`eta` cannot be", eta=object())
refused("rank 1, row 4", frame.assign(y=frame["y"].mask(frame.index == 4)))
fit(frame.assign(shop=None))

for place in ("objective", "callbacks", "eval_metric"):
    for kind in (ZeroDivisionError, KeyboardInterrupt):
        calls, failing = [], 0 if place == "eval_metric" else 1
        def function(*arguments):
            calls.append(arguments)
            if len(calls) == 3 and comm.rank == failing:
                raise kind("the third")
            return (arguments[1] - 1, 1 + arguments[0]) if place == "objective" else 0
        given = {place: [function] if place == "callbacks" else function}
        heard = pandoboost.Stopped if kind is KeyboardInterrupt else pandoboost.Error
        with pytest.raises(kind if comm.rank == failing else heard, match="the third|on request"):
            pandoboost.train({}, frame, "y", comm=comm, **given)
        assert len(calls) == (3 if place != "eval_metric" or comm.rank == 0 else 0)
assert fit().rounds == 5
"""
    run_script(ON_RANKS + code, ranks=3)


JOB = """
import os, sys, pandoboost
from mpi4py import MPI
short = pandoboost.train({"rounds": 2}, "d.h5", comm=MPI.COMM_WORLD)
rounds = int(os.environ["ROUNDS"])
model = pandoboost.train({"rounds": rounds, "max_depth": 2}, "d.h5", verbose=1, comm=MPI.COMM_WORLD)
if MPI.COMM_WORLD.rank == 0:
    model.save("out.json")
"""


def test_the_workstation_script_runs_a_script_that_stops_and_resumes_on_other_ranks():
    write("d.h5", *make_rows("reg", 300))
    Path("job.py").write_text(EMULATED_GPUS + JOB)
    env = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": EMULATED_PACKAGE,
    }
    command = [ROOT / "jobs/workstation.sh", "job.py"]
    with Running(
        command=command, env={**env, "CUDA_VISIBLE_DEVICES": "1,4", "ROUNDS": 10**6}
    ) as job:
        job.await_line("round 1 of")
        job.process.send_signal(signal.SIGINT)
        stopped_at = int(re.search(r"stopped on request at round (\d+) ", job.finish(75))[1])
    assert sorted(path.name for path in Path("job.py.checkpoints").iterdir()) == [
        "call-1",
        "call-2",
    ]
    with Running(
        command=command, env={**env, "CUDA_VISIBLE_DEVICES": "1", "ROUNDS": stopped_at + 2}
    ) as job:
        assert job.finish(0).count("round ") == 2
    assert Path("out.json").read_bytes() == train("d.h5", rounds=stopped_at + 2, max_depth=2)[0]


def test_a_job_stops_before_its_time_limit_and_ends_all_ranks_on_an_exception():
    write("d.h5", *make_rows("reg", 300))
    endless = "import pandoboost\npandoboost.train({'rounds': 10**7, 'max_depth': 1}, 'd.h5')"
    log = run_script(endless, status=75, runner=["-m", "pandoboost", "--time-limit", "0:03"]).stderr
    assert "stopped before `time_limit`" in log
    failing = ON_RANKS + "1 / comm.rank\ncomm.barrier()"
    assert (
        "ZeroDivisionError"
        in run_script(failing, status=1, ranks=2, runner=["-m", "pandoboost"]).stderr
    )


def test_an_exit_on_one_rank_ends_the_job():
    exiting = ON_RANKS + "comm.rank == 1 and exit('no input')\ncomm.barrier()"
    assert "no input" in run_script(exiting, status=1, ranks=2, runner=["-m", "pandoboost"]).stderr


def test_a_rank_with_no_labels_takes_their_kind_from_the_others():
    code = """
x = np.random.default_rng(0).random((200, 2))
y, is_first = np.where(x[:, 0] > x[:, 1], "a", "b"), comm.rank == 0
for table in (x, pd.DataFrame(x)):
    expected = pandoboost.train({"rounds": 2}, table, y).to_json()
    own = (table[:0], []) if is_first else (table, y)
    assert pandoboost.train({"rounds": 2}, *own, comm=comm).to_json() == expected
    own = (table[:9], [None] * 9) if is_first else (table, y)
    found = pandoboost.cv({"rounds": 2}, *own, drop_unlabelled=True, verbose=comm.rank, comm=comm)
    assert found.metric == "logloss"
"""
    run_script(ON_RANKS + code, ranks=2)


def test_on_gpus_functions_take_turns_as_on_the_cpu_and_ctrl_c_reaches_a_busy_group():
    code = """
import os, signal, threading, time, numpy as np, pytest
x, order = np.random.default_rng(0).random((200, 2)), []
def objective(y, margin):
    order.append("objective")
    return margin - y, 1 + 0 * y
params = {"objective": objective, "max_depth": 2, "device": "cuda"}
pandoboost.train(params, x, x.sum(1), rounds=3, callbacks=[lambda ended: order.append("callback")])
assert order == ["objective", "callback"] * 3

# The caller's own GPU ends its fit at once, and then only waits for the other's.
slow_calls, first_is_done = [], threading.Event()
def slow_elsewhere(y, margin):
    if threading.current_thread() is threading.main_thread():
        order.append("own")
        order.count("own") == 50 and first_is_done.set()
    else:
        slow_calls.append(first_is_done.wait() and time.sleep(0.2))
        len(slow_calls) == 2 and os.kill(os.getpid(), signal.SIGINT)
    return margin - y, 1 + 0 * y
signal.signal(signal.SIGINT, signal.default_int_handler)
with pytest.raises(KeyboardInterrupt):
    pandoboost.cv(params, x, x.sum(1), objective=slow_elsewhere, rounds=50, folds=2, gpus=2)
assert len(slow_calls) < 10
"""
    run_script(code, gpu=True)
