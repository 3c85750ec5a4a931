"""Metrics agree with scikit-learn, and early stopping saves the best model."""

from pathlib import Path

import numpy as np
import pytest
import xgboost
from sklearn import metrics

from harness import (
    evaluate,
    make_rows,
    predict,
    read,
    refusal,
    run,
    train,
    trees,
    write,
    xgboost_predict,
)

REFERENCES = {
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "logloss": metrics.log_loss,
    "error": lambda y, p, **weights: metrics.zero_one_loss(y, p > 0.5, **weights),
    "auc": metrics.roc_auc_score,
    "mlogloss": metrics.log_loss,
    "merror": lambda y, p, **weights: metrics.zero_one_loss(y, p.argmax(axis=1), **weights),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("objective", "names"),
    [
        ("reg:squarederror", ["rmse", "mae"]),
        ("binary:logistic", ["rmse", "mae", "logloss", "error", "auc"]),
        ("multi:softprob", ["mlogloss", "merror"]),
    ],
)
def test_metrics_are_scikit_learns(objective, names, weighted):
    x, y, weight = make_rows(objective)
    weight = weight if weighted else None
    data = write("d.h5", x, y, weight)
    _, summary = train(data, objective=objective, rounds=3, max_depth=3, eval_metric=names, ranks=3)
    predictions = predict(data)
    assert len(np.unique(predictions, axis=0)) < len(y) / 2, "the AUC must meet ties"
    for name in names:
        expected = REFERENCES[name](y, predictions, sample_weight=weight)
        assert summary["history"]["train"][name][-1] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("gpu", [False, True])
def test_auc_is_pooled_and_not_averaged_over_ranks(gpu):
    scores = np.float32([[0.1], [0.2], [0.8], [0.9]])
    exact = {"rounds": 1, "eta": 1, "lambda": 0, "base_score": 0}
    train(write("identity.h5", scores, scores[:, 0]), **exact)
    data = write("d.h5", scores, [0, 1, 0, 1])
    assert evaluate(data, eval_metric="auc", ranks=2, gpu=gpu) == {"auc": 0.75}


@pytest.mark.parametrize(
    ("objective", "names", "best_of"),
    [("binary:logistic", "logloss,auc", np.argmax), ("multi:softprob", "mlogloss", np.argmin)],
)
def test_early_stopping_saves_the_best_round(objective, names, best_of):
    data = write("d.h5", *make_rows(objective, 300)[:2])
    x, y, _ = make_rows(objective, 400, seed=1)
    options = {"valid": write("v.h5", x, y), "objective": objective, "eval_metric": names}
    model, summary = train(data, rounds=300, early_stopping_rounds=5, ranks=2, **options)
    deciding = names.split(",")[-1]
    curve = summary["history"]["valid"][deciding]
    best = summary["best_round"]
    assert best == best_of(curve) + 1
    assert len(curve) == summary["rounds"] == best + 5
    assert REFERENCES[deciding](y, xgboost_predict(x)) == pytest.approx(curve[best - 1], rel=1e-5)
    assert xgboost.Booster(model_file="model.json").best_iteration == best - 1
    assert trees(model) == trees(train(data, rounds=best, **options)[0])


def test_an_undefined_auc_cannot_drive_early_stopping():
    x, y, _ = make_rows("binary", 100)
    options = {"data": write("d.h5", x, y), "valid": write("v.h5", x, 0 * y), "model": "m.json"}
    assert "all of one class" in run("train", eval_metric="auc", rounds=2, **options).stderr
    assert "cannot drive" in refusal("train", eval_metric="auc", early_stopping_rounds=3, **options)


def test_held_out_rows_are_the_saved_ones_and_teach_nothing():
    x, y, _ = make_rows("reg", 3000)
    options = {"valid_fraction": 0.25, "rounds": 4}
    model, summary = train(write("d.h5", x, y), split_out="split.h5", ranks=3, **options)
    held = read("split.h5", "valid") == 1
    assert held.mean() == pytest.approx(0.25, abs=0.03)
    assert summary["history"]["train"] == {}
    expected = metrics.root_mean_squared_error(y[held], predict("d.h5")[held])
    assert summary["history"]["valid"]["rmse"][-1] == pytest.approx(expected, rel=1e-6)

    x[held], y[held] = 99, -1e6
    assert train(write("d.h5", x, y), split_out="split.csv", **options)[0] == model
    assert Path("split.csv").read_text().split() == ["valid", *map(str, held.astype(int))]


@pytest.mark.parametrize(
    ("objective", "metric"),
    [("reg:squarederror", "rmse"), ("binary:logistic", "logloss"), ("multi:softprob", "mlogloss")],
)
def test_generated_labels_can_be_learned_for_another_seed(objective, metric):
    run("generate", out="d.h5", rows=8000, objective=objective)
    run("generate", out="v.h5", rows=2000, objective=objective, seed=1)
    assert not np.array_equal(read("d.h5", "X")[:2000], read("v.h5", "X"))
    _, summary = train("d.h5", valid="v.h5", objective=objective, rounds=40, eta=0.15, max_depth=4)
    curve = summary["history"]["valid"][metric]
    assert curve[-1] < 0.87 * curve[0]
