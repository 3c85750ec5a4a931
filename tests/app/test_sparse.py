"""Sparse tables train from their stored cells alone, and give the model of the dense table."""

import gzip
import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import xgboost
from scipy import sparse

from harness import (
    ROOT,
    assert_close,
    assert_history_is_the_models,
    convert,
    evaluate,
    predict,
    refusal,
    run,
    summary_of,
    train,
    trees,
    write,
)
from sparse_tables import make_sparse, write_both, write_csr, write_libsvm
from tasks import settings_of

ELSEWHERE = [{"gpu": True}, {"ranks": 3}, {"gpu": True, "ranks": 2}]


def splits_rare_features(model, x):
    """Whether some split is of a feature that has no column in the pages."""
    common = set(np.argsort(-x.getnnz(axis=0))[:20])
    return any(
        feature not in common
        for tree in trees(model)
        for feature, left in zip(tree["split_indices"], tree["left_children"], strict=True)
        if left > 0
    )


def is_stored_as_sparse(data, **options):
    return "stored as sparse" in run("plan", data=data, **options).stdout


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("squared", {"min_child_weight": 0, "lambda": 0}),
        ("logistic", {"missing": 0, "subsample": 0.7, "colsample_bytree": 0.5, "alpha": 0.1}),
        ("softprob", {"grow_policy": "lossguide", "max_leaves": 7, "num_parallel_tree": 2}),
        ("poisson", {"histogram_memory": "1K", "colsample_bylevel": 0.6, "colsample_bynode": 0.6}),
        ("quantile", {"monotone_constraints": ",".join(f"{f}:{f % 3 - 1}" for f in range(400))}),
        ("ndcg", {"booster": "dart", "rate_drop": 0.5, "missing": 1}),
        ("squared", {"max_bin": 2, "interaction_constraints": str([list(range(0, 400, 2))])}),
        ("squared", {"categorical": "1,4", "drop": "0,7", "max_bin": 400}),
    ],
)
def test_every_device_gives_the_model_of_the_dense_table(task, options):
    x, _ = write_both("d", task)
    write_both("v", task, rows=300, seed=1)
    job = {"rounds": 3, "max_depth": 4, **settings_of(task), **options}
    assert is_stored_as_sparse("d.h5", valid="v.h5", **job)
    expected, dense = train("d-dense.h5", valid="v-dense.h5", eval_train=True, **job)
    assert splits_rare_features(expected, x)
    for place in [{}, *ELSEWHERE]:
        model, summary = train("d.h5", valid="v.h5", eval_train=True, **place, **job)
        assert (model, summary["history"]) == (expected, dense["history"]), place
    reading = {"drop": options["drop"]} if "drop" in options else {}
    for output in ("value", "leaf"):
        got = predict("v.h5", output=output, **reading)
        assert np.array_equal(got, predict("v-dense.h5", output=output, **reading))


@pytest.mark.parametrize("seed", range(12))
def test_the_search_that_skips_rare_features_finds_the_same_splits(seed):
    """Here most bins come after the commonest, and there are enough rows for 16-bit gradients."""
    rng = np.random.default_rng(seed)
    x, signal = make_sparse(17_000 if seed % 2 else 3000, 1000, 30, seed)
    rarest = np.argsort(x.getnnz(axis=0))[: 50 * (seed % 4)]
    signal += 3 * (np.nan_to_num(x[:, rarest].toarray()) > 0).any(axis=1)
    job = {
        "rounds": 2,
        "max_depth": 5,
        "max_bin": 32,
        "lambda": rng.choice([0, 1, 20]),
        "alpha": rng.choice([0, 0.5]),
        "min_child_weight": rng.choice([0, 1, 5]),
        "objective": rng.choice(["reg:squarederror", "binary:logistic"]),
        **({"missing": 0} if seed % 3 == 0 else {}),
    }
    y = signal > 0.5 if job["objective"] == "binary:logistic" else signal
    expected, _ = train(write("dense.h5", x.toarray(), y.astype("f4")), **job)
    assert train(write_csr("d.h5", x, y.astype("f4")), **job)[0] == expected


def test_a_sparse_bin_of_very_many_rows_does_not_overflow():
    """Each row has 5 of 6 common features, and only 4 of them get a column."""
    rows = 200_000
    places = (np.arange(rows)[:, None] + np.arange(5)) % 6
    x = sparse.csr_matrix((np.ones(5 * rows), places.ravel(), 5 * np.arange(rows + 1)), (rows, 256))
    y = np.where(np.arange(rows) % 6 == 0, -1, 0.99).astype("f4")
    job = {"rounds": 1, "max_depth": 1, "eta": 1, "lambda": 0, "base_score": 0, "threads": 1}
    model, summary = train(write_csr("d.h5", x, y), **job)
    assert (trees(model)[0]["split_indices"][0], summary["wide_trees"]) == (5, 0)
    assert predict("d.h5") == pytest.approx(y, abs=1e-4)


def test_a_rare_feature_may_have_over_255_bins():
    x, _ = make_sparse(6000, 300, 20, holes=False)
    x = x.tolil()
    x[:, 17] = np.where(np.arange(6000) < 400, np.arange(6000) + 1, 0)[:, None]
    y = np.digitize(x[:, 17].toarray().ravel(), [257, 300, 399]).astype("f4")
    job = {"rounds": 1, "eta": 1, "lambda": 0, "max_bin": 1000, "min_child_weight": 0}
    expected, _ = train(write("dense.h5", x.toarray(), y), **job)
    for place in ({}, {"gpu": True}):
        assert train(write_csr("d.h5", x.tocsr(), y), **place, **job)[0] == expected
    assert predict("d.h5") == pytest.approx(y, abs=1e-4)


@pytest.mark.parametrize("options", [{}, {"missing": 0}, {"categorical": "1", "drop": "3"}])
def test_libsvm_converted_files_and_several_files_agree(options):
    x, y = make_sparse()
    y = y.astype("f4")
    job = {"rounds": 3, "valid_fraction": 0.2, **options}
    expected, _ = train(write("dense.h5", x.toarray(), y), **job)
    write_libsvm("d.svm", x, y)
    parts = [write_csr("a.h5", x[:700], y[:700]), write_csr("b.h5", x[700:], y[700:])]
    for data, more in (("d.svm", {}), ("d.svm", {"ranks": 3}), (convert("d.svm"), {}), (parts, {})):
        assert is_stored_as_sparse(data, **job)
        assert train(data, block_size="8K", **more, **job)[0] == expected, data


def test_repeated_and_unordered_cells_are_added():
    x, y = make_sparse(holes=False)
    halves = sparse.hstack([x / 2, x / 2]).tocsr()
    messy = sparse.csr_matrix((halves.data, halves.indices % 400, halves.indptr), x.shape)
    expected, _ = train(write_csr("d.h5", x, y), rounds=2)
    assert train(write_csr("messy.h5", messy, y), rounds=2)[0] == expected


def test_anndata_columns_are_found_by_name_and_may_hold_the_label():
    x, _ = make_sparse(holes=False)
    names = np.array([f"gene{index}" for index in range(400)])
    label = f"gene{np.argmax(x.getnnz(axis=0) * (np.arange(400) % 3 == 2))}"

    def write_anndata(path, order, dense=False):
        y = np.zeros(x.shape[0])
        write(path, x[:, order].toarray(), y) if dense else write_csr(path, x[:, order], y)
        with h5py.File(path, "a") as file:
            file["var/_index"] = names[order].astype("S")
            file["var"].attrs["_index"] = "_index"
        return path

    job = {"label": label, "rounds": 3}
    expected, _ = train(write_anndata("dense.h5ad", np.arange(400), dense=True), **job)
    shuffled = write_anndata("v.h5ad", np.random.default_rng(0).permutation(400))
    model, summary = train(write_anndata("d.h5ad", np.arange(400)), valid=shuffled, **job)
    assert model == expected
    assert_history_is_the_models(summary, shuffled, label=label)
    assert np.array_equal(predict(shuffled), predict("dense.h5ad"))


def test_missing_values_that_only_the_validation_set_has_go_the_models_way():
    x, y = make_sparse(holes=False)
    write_csr("v.h5", *make_sparse(seed=1))
    _, summary = train(write_csr("d.h5", x, y), valid="v.h5", rounds=5)
    assert_history_is_the_models(summary, "v.h5")


def test_xgboost_agrees_when_absent_cells_are_missing():
    x, y = make_sparse(holes=False)
    x.eliminate_zeros()
    train(write_csr("d.h5", x, y), missing=0, rounds=5)
    booster = xgboost.Booster(model_file="model.json")
    assert_close(predict("d.h5"), booster.predict(xgboost.DMatrix(x)))
    shares = booster.predict(xgboost.DMatrix(x), pred_contribs=True)
    assert_close(predict("d.h5", output="shap"), shares)


def test_a_million_columns_take_no_time_or_memory_for_each_row():
    """As dense, these rows would take 40 GB, and be read for minutes."""
    x, y = make_sparse(40_000, 1_000_000, 8)
    write_libsvm("d.svm", x[:10], y[:10])
    job = {"rounds": 2, "checkpoint": "saved", "valid_fraction": 0.1}
    _, summary = train(write_csr("d.h5", x, y), **job)
    assert summary["peak_bytes"]["host"] < 600e6
    assert evaluate("d.h5")["rmse"] < y.std()
    assert np.array_equal(predict("d.svm"), predict("d.h5")[:10])


def test_more_ranks_than_rows_and_a_table_of_no_cells():
    x, y = make_sparse(2)
    job = {"rounds": 2, "min_child_weight": 0}
    expected, _ = train(write("dense.h5", x.toarray(), y), **job)
    assert train(write_csr("d.h5", x, y), ranks=3, **job)[0] == expected
    empty = sparse.csr_matrix((50, 300), dtype="f4")
    for options in ({}, {"missing": 0, "gpu": True}):
        model, _ = train(write_csr("d.h5", empty, np.arange(50)), **options, **job)
        assert all(len(tree["left_children"]) == 1 for tree in trees(model))


@pytest.mark.parametrize(
    ("limits", "mode"),
    [
        ({"gpu": True, "memory_limit": "1G"}, "resident"),
        ({"gpu": True, "memory_limit": "6M"}, "host"),
        ({"memory_limit": "1G"}, "resident"),
        ({"memory_limit": "80M"}, "disk"),
    ],
)
def test_streaming_keeps_to_the_plan_and_the_model(limits, mode):
    """The first rows have three times the cells of the others."""
    rows = 20_000 if "gpu" in limits else 120_000
    parts = [make_sparse(rows // 4, 600, 60), make_sparse(3 * rows // 4, 600, 20, seed=1)]
    write_csr("d.h5", sparse.vstack([x for x, _ in parts]), np.hstack([y for _, y in parts]))
    job = {"rounds": 2, "max_depth": 3, "max_bin": 8, "valid": "d.h5", "subsample": 0.9}
    expected, resident = train("d.h5", **job)
    model, summary = train("d.h5", **limits, **job)
    assert (model, summary["history"]) == (expected, resident["history"])
    assert summary["memory"]["mode"] == mode
    kind = "device" if "gpu" in limits else "host"
    place = {"gpus": 1} if "gpu" in limits else {"device": "cpu", "gpus": 1}
    plan = summary_of("plan", data="d.h5", memory_limit=limits["memory_limit"], **place, **job)
    assert plan["mode"] == mode
    assert 0.5 <= summary["peak_bytes"][kind] / plan["total_bytes"][kind] <= 1


def test_a_run_of_very_long_rows_keeps_to_the_limit():
    parts = [make_sparse(20_000, 3000, 10), make_sparse(150, 3000, 2500)]
    write_csr("d.h5", sparse.vstack([x for x, _ in parts]), np.hstack([y for _, y in parts]))
    job = {"rounds": 1, "max_depth": 2, "max_bin": 2}
    model, summary = train("d.h5", gpu=True, memory_limit="2500K", **job)
    assert (model, summary["memory"]["mode"]) == (train("d.h5", **job)[0], "host")
    assert summary["peak_bytes"]["device"] <= 2500 << 10


def test_a_plan_by_shape_follows_the_stored_cells():
    def bytes_of_bins(columns, **more):
        plan = summary_of("plan", rows=10**7, columns=columns, gpus=1, **more)
        return sum(plan["item_bytes"]["bins"].values())

    assert bytes_of_bins(10**5, row_cells=40) == bytes_of_bins(10**6, row_cells=40) == 236e7
    assert bytes_of_bins(300, row_cells=40) == bytes_of_bins(300) == 300e7


@pytest.mark.parametrize(("first", "second"), [("d", "d"), ("d", "d-dense"), ("d-dense", "d")])
def test_a_checkpoint_resumes_from_either_form_of_the_table(first, second):
    write_both("d")
    expected, _ = train("d.h5", rounds=4)
    train(f"{first}.h5", rounds=2, checkpoint="saved", ranks=2)
    model, summary = train(f"{second}.h5", rounds=4, checkpoint="saved", gpu=True)
    assert (model, summary["resumed_from_round"]) == (expected, 2)
    with h5py.File("d.h5", "a") as file:
        file["X/data"][0] = 77
    error = refusal("train", data="d.h5", model="m.json", rounds=6, checkpoint="saved")
    assert "the features of --data differ" in error


@pytest.mark.parametrize("version", [1, 2])
def test_checkpoints_of_sparse_tables_from_earlier_builds_resume(version):
    fixtures = ROOT / "tests/fixtures/sparse-checkpoints"
    Path("saved").mkdir()
    packed = (fixtures / f"format-{version}.pando.gz").read_bytes()
    Path("saved/round-00000002.pando").write_bytes(gzip.decompress(packed))
    job = {"rounds": 4, "max_bin": 300}
    model, summary = train(fixtures / "table.svm", checkpoint="saved", **job)
    assert (model, summary["resumed_from_round"]) == (train(fixtures / "table.svm", **job)[0], 2)


def test_an_initial_model_and_a_search_agree_with_the_dense_table():
    write_both("d")
    results = []
    for data in ("d-dense.h5", "d.h5"):
        Path("first.json").write_bytes(train(data, rounds=2)[0])
        model, _ = train(data, rounds=2, init_model="first.json")
        search = {"grid": "max_bin=4,64", "folds": 2, "rounds": 2, "checkpoint": f"{data}.saved"}
        run("tune", data=data, results="cv.csv", ranks=2, **search)
        results.append((model, Path("cv.csv").read_text()))
    assert results[0] == results[1]
    assert len(json.loads(model)["learner"]["gradient_booster"]["model"]["trees"]) == 4


def test_what_needs_dense_storage_says_so():
    write_both("d", "softprob")
    job = {"data": "d.h5", "model": "m.json", "rounds": 1, **settings_of("softprob")}
    assert "stored as dense" not in run("train", **job).stderr
    log = run("train", multi_strategy="multi_output_tree", **job).stderr
    assert "stored as dense, which vector leaves need" in log
    assert "since --valid is not as sparse" in run("train", valid="d-dense.h5", **job).stderr


@pytest.mark.parametrize(("part", "value"), [("indices", 400), ("indices", -1), ("indptr", 10**6)])
def test_a_damaged_matrix_is_refused(part, value):
    with h5py.File(write_csr("d.h5", *make_sparse()), "a") as file:
        file[f"X/{part}"][700] = value
    assert "is not a valid sparse matrix" in refusal("train", data="d.h5", model="m.json")
