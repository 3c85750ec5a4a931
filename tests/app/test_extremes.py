"""Values, weights and shapes at the edge of what float32 and integers hold."""

import numpy as np
import pytest
import xgboost
from sklearn.metrics import log_loss

from harness import (
    assert_xgboost_agrees,
    make_rows,
    predict,
    refusal,
    run,
    train,
    trees,
    write,
    xgboost_predict,
)

LARGEST = float(np.finfo(np.float32).max)
MEMORISE = {"rounds": 1, "eta": 1, "lambda": 0, "base_score": 0, "max_depth": 0}
BOTH_DEVICES = pytest.mark.parametrize("gpu", [False, True], ids=["cpu", "emulated"])


def is_finite(model):
    fields = ("split_conditions", "base_weights", "loss_changes", "sum_hessian")
    return all(np.isfinite(tree[field]).all() for tree in trees(model) for field in fields)


@BOTH_DEVICES
def test_infinite_features_order_as_extremes(gpu):
    x = np.array([[-np.inf], [-1e39], [-5], [5], [1e39], [np.inf], [np.nan]])
    y = np.float32([1, 1, 2, 3, 4, 4, 9])
    model, _ = train(write("d.h5", x, y), gpu=gpu, **MEMORISE)
    assert is_finite(model)
    assert np.array_equal(predict("d.h5", gpu=gpu), y)
    assert np.array_equal(xgboost_predict(np.clip(x, -LARGEST, LARGEST)), y)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e39])
@pytest.mark.parametrize("column", ["label", "weight"])
def test_a_label_or_weight_that_is_not_finite_is_located(column, value):
    columns = {"label": np.ones(10), "weight": np.ones(10)}
    first = write("a.h5", np.ones((10, 2)), *columns.values())
    columns[column][8] = value
    second = write("b.h5", np.ones((10, 2)), *columns.values())
    message = refusal("train", data=[first, second], model="m.json", ranks=3)
    assert message.startswith(f"b.h5, row 8 (counting from 0): the {column} is ")


@BOTH_DEVICES
def test_awkward_thresholds_survive_the_file(gpu):
    x = np.float32([[-LARGEST], [-1e-42], [-0.0], [1e-45], [1e-42], [2], [1e9], [LARGEST]])
    y = np.arange(8, dtype=np.float32)
    model, _ = train(write("d.h5", x, y), gpu=gpu, **MEMORISE)
    tree = trees(model)[0]
    splits = np.float32(tree["split_conditions"])[np.array(tree["left_children"]) > 0]
    assert np.sort(splits).tobytes() == (x[1:, 0] + np.float32(0)).tobytes()
    assert np.array_equal(predict("d.h5", gpu=gpu), y)
    assert np.array_equal(xgboost_predict(x), y)
    xgboost.Booster(model_file="model.json").save_model("again.json")
    assert np.array_equal(predict("d.h5", "again.json"), y)


@BOTH_DEVICES
def test_rows_at_a_threshold_reach_xgboosts_leaf(gpu):
    rng = np.random.default_rng(2)
    dates = rng.integers(20180130, 20180134, 600).astype(np.float64)
    x = np.column_stack([dates, rng.standard_normal(600)])
    model, _ = train(write("d.h5", x, dates % 10 + x[:, 1]), rounds=3, gpu=gpu)
    probes = [x]
    for tree in trees(model):
        for feature, value in zip(tree["split_indices"], tree["split_conditions"], strict=True):
            cut = np.float32(value)
            near = [np.nextafter(cut, -np.inf, dtype=kind) for kind in (np.float32, np.float64)]
            for probe in (cut, *near, np.nextafter(cut, np.inf, dtype=np.float32)):
                probes.append(x[:8].copy())
                probes[-1][:, feature] = probe
    rows = np.vstack(probes)
    leaves = predict(write("p.h5", rows), output="leaf", gpu=gpu)
    assert np.array_equal(leaves, xgboost_predict(rows, pred_leaf=True))


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic", "multi:softprob"])
def test_rows_of_no_weight_count_for_nothing(objective):
    x, y, weight = make_rows(objective, 3000)
    weight[:1000] = 0  # All of the first rank's.
    options = {"objective": objective, "rounds": 3, "subsample": 0.8}
    model, summary = train(write("d.h5", x, y, weight), **options)
    x[weight == 0] = np.random.default_rng(0).standard_normal(x.shape)[weight == 0] * 1e6
    y[weight == 0] = 77.5
    for place in ({"ranks": 3}, {"ranks": 3, "gpu": True}):
        changed_model, changed_summary = train(write("d.h5", x, y, weight), **place, **options)
        assert changed_model == model
        assert changed_summary["history"] == summary["history"]


def test_weights_that_are_all_zero_are_refused():
    x, y, weight = make_rows("reg", 50)
    train(write("d.h5", x, y), rounds=1)
    none = write("none.h5", x, y, 0 * weight)
    for command, files in (
        ("train", {"data": none}),
        ("train", {"data": "d.h5", "valid": none}),
        ("evaluate", {"data": none}),
    ):
        message = refusal(command, model="model.json", ranks=2, **files)
        assert message.startswith("none.h5: every weight is zero")


def float64_stumps(x, y, weight, rounds, eta):
    """Margins from boosting logistic stumps with no penalty, by exhaustive search in float64."""
    margins = np.zeros(len(y))
    lefts = np.array([column < cut for column in x.T for cut in np.unique(column)[1:]])
    for _ in range(rounds):
        p = 1 / (1 + np.exp(-margins))
        g, h = weight * (p - y), weight * np.maximum(p * (1 - p), 1e-16)
        sides = [(side @ g, side @ h) for side in (lefts, ~lefts)]
        gains = sum(g_sum**2 / h_sum for g_sum, h_sum in sides) - g.sum() ** 2 / h.sum()
        best = gains.argmax()
        left, right = (-g_sum[best] / h_sum[best] for g_sum, h_sum in sides)
        margins += eta * (
            np.where(lefts[best], left, right) if gains[best] > 1e-6 else -g.sum() / h.sum()
        )
    return margins


STUMPS = {
    "objective": "binary:logistic",
    "max_depth": 1,
    "lambda": 0,
    "min_child_weight": 0,
    "base_score": 0.5,
}


@pytest.mark.parametrize("rows", [1000, 20_000])
def test_separable_data_keeps_finite_leaves_and_a_float64_loss(rows):
    x = np.random.default_rng(0).integers(0, 6, (rows, 2)).astype(np.float32)
    y = (x.sum(axis=1) > 5).astype(np.float32)
    model, summary = train(write("d.h5", x, y), rounds=500, **STUMPS)
    assert is_finite(model)
    margins = float64_stumps(x, y, np.ones(rows), 500, 0.3)
    expected = np.logaddexp(0, np.where(y == 1, -margins, margins)).mean()
    assert summary["history"]["train"]["logloss"][-1] == pytest.approx(expected, rel=0.05)
    assert_xgboost_agrees("d.h5")

    model, summary = train("d.h5", rounds=500, **{**STUMPS, "max_depth": 6})
    assert is_finite(model)
    assert summary["history"]["train"]["logloss"][-1] < 1e-8


@pytest.mark.parametrize("rows", [1000, 20_000])
def test_one_great_weight_does_not_erase_the_rest(rows):
    rng = np.random.default_rng(1)
    x = rng.integers(0, 8, (rows, 3)).astype(np.float32)
    y = (rng.random(rows) < 1 / (1 + np.exp(x[:, 0] - x[:, 1]))).astype(np.float32)
    weight = np.ones(rows)
    weight[0] = 1e6
    done = run("train", data=write("d.h5", x, y, weight), model="model.json", rounds=30, **STUMPS)
    assert "too wide a range" not in done.stderr
    expected = 1 / (1 + np.exp(-float64_stumps(x, y, weight, 30, 0.3)))
    assert log_loss(y[1:], predict("d.h5")[1:]) == pytest.approx(
        log_loss(y[1:], expected[1:]), rel=2e-3
    )

    weight[0] = 1e12
    done = run("train", data=write("d.h5", x, y, weight), model="model.json", quiet=True, **STUMPS)
    assert done.stderr.count("too wide a range") == 1
    assert np.isfinite(predict("d.h5", output="margin")).all()


def test_gradients_that_overflow_are_refused():
    data = write("d.h5", [[0], [1]], [3e38, -3e38], [1, 1e3])
    assert "overflows float32" in refusal("train", data=data, model="m.json", ranks=2)
    assert "overflow float32" in refusal("train", data=data, model="m.json", base_score=0)


@pytest.mark.parametrize(("rows", "columns", "depth"), [(30_000, 1, 30), (64, 7000, 14)])
def test_memory_does_not_grow_with_depth(rows, columns, depth):
    rng = np.random.default_rng(3)
    data = write("d.h5", rng.random((rows, columns), np.float32), rng.standard_normal(rows))
    options = {"rounds": 2, "max_depth": depth, "lambda": 0}
    _, stump = train(data, rounds=2, max_depth=1)
    model, summary = train(data, **options)
    assert len(trees(model)[0]["parents"]) > 100
    assert summary["peak_bytes"]["host"] < stump["peak_bytes"]["host"] + (256 << 20)
    small, summary = train(data, histogram_memory="30M", **options)
    assert small == model
    assert summary["peak_bytes"]["host"] < stump["peak_bytes"]["host"] + (30 << 20)
    assert train(data, histogram_memory=1, ranks=2, **options)[0] == model


def test_a_small_pool_changes_nothing_on_the_gpu():
    data = write("d.h5", *make_rows("reg", 1500, columns=3))
    options = {"rounds": 2, "max_depth": 30, "colsample_bynode": 0.7}
    model, _ = train(data, **options)
    for memory in (1, "100K"):
        small, summary = train(data, histogram_memory=memory, gpu=True, ranks=2, **options)
        assert small == model
        assert summary["peak_bytes"]["device"] < 300_000
