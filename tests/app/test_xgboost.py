"""Models pass to and from XGBoost, and are trained by its rules."""

import json
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest
import xgboost

from harness import (
    assert_close,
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

OBJECTIVES = ["reg:squarederror", "binary:logistic", "multi:softprob", "multi:softmax"]


def fit_xgboost(x, y, rounds=5, weight=None, **parameters):
    if parameters.get("objective", "").startswith("multi"):
        parameters["num_class"] = int(y.max()) + 1
    matrix = xgboost.DMatrix(x, y, weight=weight)
    booster = xgboost.train({"nthread": 1, **parameters}, matrix, rounds)
    booster.save_model("xgboost.json")
    return booster


def integer_rows(rows, missing=0.0):
    rng = np.random.default_rng(4)
    x = rng.integers(0, 30, (rows, 6)).astype(np.float32)
    y = x[:, 0] // 3 * (x[:, 1] > 11) - x[:, 2] // 4 + rng.integers(0, 5, rows)
    holes = rng.random(x.shape) < missing
    x[holes] = np.nan
    return x, y + 4 * holes[:, 3]


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("more", [{}, {"base_score": 0.3, "subsample": 0.7, "max_depth": 9}])
def test_xgboost_predicts_as_pando_does(objective, more):
    train(write("d.h5", *make_rows(objective)), objective=objective, rounds=20, **more)
    x, _, _ = make_rows(objective, 500, missing=0.3, seed=1)
    data = write("new.h5", 1.5 * x)
    assert_xgboost_agrees(data)
    margins = predict(data, output="margin")
    assert_close(margins, xgboost_predict(1.5 * x, output_margin=True))
    assert np.array_equal(predict(data, output="leaf"), xgboost_predict(1.5 * x, pred_leaf=True))
    # A single row takes another path in XGBoost, and SHAP needs the true covers.
    assert_close(margins[:1], xgboost_predict(1.5 * x[:1], output_margin=True))
    shap = xgboost_predict(1.5 * x, pred_contribs=True)
    assert np.allclose(shap.sum(axis=-1), margins, atol=1e-4)


@pytest.mark.parametrize(
    ("rows", "missing", "parameters"),
    [
        (3000, 0, {}),
        (30_000, 0.15, {}),
        (3000, 0.15, {"lambda": 50, "alpha": 200}),
        (3000, 0.15, {"min_child_weight": 400, "gamma": 900}),
        (3000, 0, {"max_delta_step": 2.5}),
    ],
)
def test_the_first_tree_is_xgboosts(rows, missing, parameters):
    x, y = integer_rows(rows, missing)
    parameters = {"max_depth": 3, "base_score": 0, **parameters}
    model, _ = train(write("d.h5", x, y), rounds=1, **parameters)
    fit_xgboost(x, y, 1, **parameters)
    ours = predict("d.h5", output="leaf")[:, 0]
    theirs = xgboost_predict(x, "xgboost.json", pred_leaf=True).ravel()
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs)) > 3
    assert_close(predict("d.h5"), xgboost_predict(x, "xgboost.json"))
    expected = trees(Path("xgboost.json").read_bytes())[0]
    for field in ("sum_hessian", "loss_changes"):
        assert sorted(trees(model)[0][field]) == pytest.approx(sorted(expected[field]), rel=1e-4)


@pytest.mark.parametrize(
    ("objective", "more"),
    [
        ("reg:squarederror", {}),
        ("binary:logistic", {}),
        ("binary:logistic", {"scale_pos_weight": 3}),
        ("multi:softprob", {}),
    ],
)
def test_intercepts_and_gradients_follow_xgboost(objective, more):
    """With few distinct values both have the same cuts, so several rounds stay together."""
    x, y, weight = make_rows(objective, 4000, missing=0)
    x = np.round(2 * x)
    parameters = {"objective": objective, "max_depth": 2, **more}
    train(write("d.h5", x, y, weight), rounds=3, **parameters)
    fit_xgboost(x, y, 3, weight, **parameters)
    assert np.allclose(predict("d.h5"), xgboost_predict(x, "xgboost.json"), atol=1e-4)


def test_ties_go_to_the_first_column_and_missing_goes_right():
    x, y = integer_rows(500)
    model, _ = train(write("d.h5", np.hstack([x, x]), y), rounds=3)
    assert max(max(tree["split_indices"]) for tree in trees(model)) < 6
    assert not any(any(tree["default_left"]) for tree in trees(model))


@pytest.mark.parametrize(
    "parameters",
    [{"objective": name} for name in OBJECTIVES]
    + [
        {"objective": "reg:logistic"},
        {"objective": "binary:logitraw"},
        {"objective": "binary:hinge"},
        {"objective": "reg:absoluteerror"},
        {"objective": "reg:pseudohubererror"},
        {"objective": "reg:squaredlogerror"},
        {"objective": "reg:quantileerror", "quantile_alpha": 0.8},
        {"objective": "count:poisson"},
        {"objective": "reg:gamma"},
        {"objective": "reg:tweedie"},
        {"objective": "rank:pairwise"},
        {"objective": "rank:ndcg"},
        {"objective": "rank:map"},
        {"objective": "multi:softprob", "num_parallel_tree": 3, "subsample": 0.6},
        {"tree_method": "exact", "gamma": 1.0},
        {"grow_policy": "lossguide", "max_leaves": 40, "max_depth": 0},
    ],
    ids=str,
)
def test_pando_predicts_as_xgboost_does(parameters):
    objective = parameters.get("objective", "")
    x, y, _ = make_rows(objective if objective.startswith("multi") else "binary", 600)
    fit_xgboost(x, y + (objective == "reg:gamma"), **parameters)
    data = write("d.h5", x)
    for gpu in (False, True):
        assert_close(predict(data, "xgboost.json", gpu=gpu), xgboost_predict(x, "xgboost.json"))
    leaves = xgboost_predict(x, "xgboost.json", pred_leaf=True)
    assert np.array_equal(predict(data, "xgboost.json", output="leaf"), leaves)


@pytest.mark.filterwarnings("ignore")
def test_a_linear_model_is_refused_by_name():
    x, y, _ = make_rows("binary", 200)
    fit_xgboost(x, y, booster="gblinear")
    message = refusal("predict", data=write("d.h5", x), model="xgboost.json", out="p.h5")
    assert "the gblinear booster" in message


def test_an_unknown_objective_is_refused_by_name():
    model, _ = train(write("d.h5", *integer_rows(100)), rounds=1)
    Path("other.json").write_bytes(model.replace(b"reg:squarederror", b"reg:expectileerror"))
    message = refusal("predict", data="d.h5", model="other.json", out="p.h5")
    assert "the objective reg:expectileerror" in message


def test_other_formats_are_refused_by_name():
    x, y = integer_rows(300)
    booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(x, y), 2)
    Path("pickled.model").write_bytes(pickle.dumps(booster))
    booster.dump_model("dump.json", dump_format="json")
    for model, named in (
        ("pickled.model", "save to a name that ends in .json or .ubj"),
        ("dump.json", "use save_model"),
    ):
        assert named in refusal("predict", data=write("d.h5", x), model=model, out="p.h5")


@pytest.mark.parametrize(
    ("field", "value", "named"),
    [
        ("left_children", 0, "its own child"),
        ("left_children", 10**6, "child is out of range"),
        ("left_children", 2**32 + 1, "out of range"),
        ("split_indices", 6, "feature is out of range"),
        ("right_children", 1, "not neighbours"),
        ("split_conditions", "x", "must be number"),
    ],
)
def test_a_damaged_model_is_refused(field, value, named):
    model = json.loads(train(write("d.h5", *integer_rows(100)), rounds=1)[0])
    model["learner"]["gradient_booster"]["model"]["trees"][0][field][0] = value
    Path("bad.json").write_text(json.dumps(model))
    assert named in refusal("predict", data="d.h5", model="bad.json", out="p.h5")


def test_a_cut_or_newer_model_is_refused():
    model, _ = train(write("d.h5", *integer_rows(100)), rounds=1)
    for text, named in (
        (model[: len(model) // 2], "not a valid XGBoost JSON model"),
        (model.replace(b'"pando_format":"1"', b'"pando_format":"5"'), "from a newer pando"),
    ):
        Path("bad.json").write_bytes(text)
        assert named in refusal("predict", data="d.h5", model="bad.json", out="p.h5", ranks=2)


def test_importance_is_xgboosts():
    train(write("d.h5", *make_rows("reg")), rounds=5)
    lines = run("inspect", "model.json").stdout.split("splits\n")[1].splitlines()
    table = {name: list(map(float, rest)) for name, _, *rest in map(str.split, lines)}
    booster = xgboost.Booster(model_file="model.json")
    for column, kind in enumerate(["total_gain", "gain", "cover", "weight"]):
        ours = {name: row[column] for name, row in table.items()}
        assert ours == pytest.approx(booster.get_score(importance_type=kind), rel=1e-4)
    gains = [row[0] for row in table.values()]
    assert gains == sorted(gains, reverse=True)


@pytest.mark.parametrize("gpu", [False, True])
@pytest.mark.parametrize(
    "objective", ["binary:logistic", "reg:logistic", "count:poisson", "reg:squarederror"]
)
def test_every_link_serves_several_outputs(objective, gpu):
    x, y, _ = make_rows("binary", 3000)
    fit_xgboost(x, np.column_stack([y, 1 - y, x[:, 3] > 0]), objective=objective)
    answers = predict(write("d.h5", x), "xgboost.json", gpu=gpu)
    assert_close(answers, xgboost_predict(x, "xgboost.json"))


@pytest.mark.parametrize(
    ("objective", "label"), [("binary:logistic", 0), ("binary:logistic", 1), ("count:poisson", 0)]
)
def test_a_model_of_one_label_is_scored(objective, label):
    x, _, _ = make_rows("reg", 100)
    fit_xgboost(x, np.full(100, label), objective=objective)
    assert_close(predict(write("d.h5", x), "xgboost.json"), xgboost_predict(x, "xgboost.json"))


@pytest.mark.parametrize("name", ["form\ffeed", "back\bspace", "a[0]", "a<b"])
def test_names_that_xgboost_refuses_in_data_load_and_are_warned_of(name):
    x, y, _ = make_rows("reg", 100)
    with h5py.File("d.h5", "w") as file:
        file[name], file["y"] = x[:, 0], y
    log = run("train", data="d.h5", label="y", model="model.json", rounds=2).stderr
    assert "model.feature_names = None" in log
    booster = xgboost.Booster(model_file="model.json")
    booster.feature_names = None
    assert_close(predict("d.h5"), booster.predict(xgboost.DMatrix(x[:, :1])))
