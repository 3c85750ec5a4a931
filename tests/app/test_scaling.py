"""Many ranks, and what they send each other."""

import os
import re
import subprocess

import numpy as np
import pytest

from harness import BIN, ROOT, environment, make_rows, refusal, run, train, write


def test_64_ranks_give_the_bytes_of_one():
    """The columns are enough for each rank to search a share of its own."""
    data = write("d.h5", *make_rows("binary:logistic", 3000, columns=700))
    options = {"objective": "binary:logistic", "rounds": 2, "max_depth": 3, "eval_metric": "auc"}
    model, summary = train(data, **options)
    many_model, many = train(data, ranks=64, **options)
    assert (many_model, many["history"]) == (model, summary["history"])
    assert many["per_tree"]["bytes_sent"] < 0.6 * many["per_tree"]["plain_allreduce_bytes"]


@pytest.mark.parametrize("rows", [2000, 150_000])
def test_shares_chunks_and_packed_sums_change_nothing(rows):
    """With the more rows, the first levels are too heavy to pack and the later ones are not."""
    data = write("d.h5", *make_rows("binary:logistic", rows, columns=60))
    options = {"objective": "binary:logistic", "rounds": 1, "max_depth": 7}
    options |= {"colsample_bynode": 0.7, "min_child_weight": 0.1}
    model, _ = train(data, **options)
    for place in ({"ranks": 2, "histogram_memory": "2M"}, {"ranks": 3}, {"ranks": 3, "gpu": True}):
        assert train(data, **place, **options)[0] == model


def test_a_bin_that_holds_every_row_is_not_packed_past_its_range():
    x = np.zeros((300_000, 1))
    x[:100_000] = 1
    model, _ = train(write("d.h5", x, 3 - 5 * x[:, 0]), ranks=2, rounds=2, base_score=0)
    assert model == train("d.h5", gpu=True, rounds=2, base_score=0)[0]
    _, summary = train("d.h5", ranks=2, rounds=1, eta=1, base_score=0, **{"lambda": 0})
    assert summary["history"]["train"]["rmse"] == [0]


def test_wide_data_sends_a_quarter_of_a_plain_allreduce_and_only_sampled_columns():
    rng = np.random.default_rng(0)
    data = write("d.h5", rng.random((20_000, 400), np.float32), rng.integers(0, 2, 20_000))
    options = {"rounds": 2, "max_depth": 4, "ranks": 4}
    sent = train(data, **options)[1]["per_tree"]
    built_nodes = 1 + 1 + 2 + 4
    assert sent["plain_allreduce_bytes"] == 2 * 3 / 4 * built_nodes * 400 * 255 * 16
    assert sent["bytes_sent"] == pytest.approx(sent["plain_allreduce_bytes"] / 4, rel=0.01)
    sampled = train(data, colsample_bytree=0.1, **options)[1]["per_tree"]
    assert sampled["bytes_sent"] == pytest.approx(sent["bytes_sent"] / 10, rel=0.01)


def test_read_rates_are_reported_by_rank():
    data = write("d.h5", np.ones((2, 3)), [0, 1])
    _, summary = train(data, rounds=1, ranks=3)
    assert [rate > 0 for rate in summary["read_bytes_per_second"]] == [False, True, True]
    log = run("train", data=data, model="m.json", rounds=1, ranks=3).stderr
    assert re.search(r"each rank read from .*/s \(rank [12]\) to .*/s", log)
    assert re.search(r"each rank sent .* a tree", log)


def test_hints_reach_mpi_io():
    job = {"data": write("d.h5", *make_rows("reg", 50)), "model": "m.json", "rounds": 1}
    echoing = {"OMPI_MCA_io_ompio_verbose_info_parsing": 1}
    done = run("train", io_hint=["cb_buffer_size=12345", "unknown=1"], env=echoing, **job)
    assert re.search(r"d\.h5.*cb_buffer_size.*12345", done.stdout)
    for hint in ("cb_nodes", "=1", "cb_nodes=", "k" * 300 + "=1", "k=" + "v" * 3000):
        assert "must be KEY=VALUE" in refusal("train", io_hint=hint, **job)


def test_the_scaling_script_times_doubling_numbers_of_ranks():
    data = write("d.h5", *make_rows("reg", 500))
    done = subprocess.run(
        [ROOT / "jobs/scaling.sh", "3", "--data", data, "--rounds", "2", "--device", "cpu"],
        env=environment(PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}"),
        capture_output=True,
        text=True,
        check=True,
    )
    rows = [line.split() for line in done.stdout.splitlines()[1:]]
    assert [(row[0], row[-1]) for row in rows] == [("1", "same"), ("2", "same"), ("3", "same")]
    assert [float(row[5]) > 0 for row in rows] == [False, True, True]
