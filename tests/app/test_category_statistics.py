"""Target statistics of categories: their values, their honesty, and the one answer."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost

from harness import (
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
)
from shops import make_shops, save

TARGET = {"label": "y", "category_encoding": "target", "rounds": 8}


def attribute(model, name):
    return json.loads(json.loads(model)["learner"]["attributes"][f"pando_{name}"])


def features_of(data):
    run("predict", data=data, model="model.json", output="features", out="features.csv")
    return pd.read_csv("features.csv")


def test_a_statistic_is_the_smoothed_mean_by_an_analysis_of_variance():
    table = make_shops()
    table.loc[::17, "shop"] = None
    table["w"] = np.random.default_rng(1).integers(1, 4, len(table))
    model, _ = train(save(table), weight="w", **TARGET)
    weight = table.w / table.w.mean()
    excess = table.y - np.average(table.y, weights=weight)
    shop = table.shop.fillna("missing")
    sizes, sums = weight.groupby(shop).sum(), (weight * excess).groupby(shop).sum()
    rows, shops, between = len(table), len(sizes), (sums**2 / sizes).sum()
    within = ((weight * excess**2).sum() - between) / (rows - shops)
    usual_size = (rows - (sizes**2).sum() / rows) / (shops - 1)
    smoothing = max(within * usual_size / (between / (shops - 1) - within), 1)
    features = features_of("t.csv")
    assert list(features)[4:] == ["shop_target", "shop_count", "kind_target"]
    assert_close(features.shop_target.to_numpy(), shop.map(sums / (sizes + smoothing)).to_numpy())
    assert_close(features.shop_count.to_numpy(), shop.map(sizes).to_numpy())
    assert attribute(model, "format") == 4


def test_train_keeps_native_categories_by_default():
    model, _ = train(save(make_shops()), label="y", rounds=2)
    assert "pando_statistics" not in json.loads(model)["learner"]["attributes"]


@pytest.mark.parametrize("label", ["number", "binary", "classes"])
def test_one_answer_on_any_ranks_and_back_end(label):
    options = {**TARGET, "valid_fraction": 0.2}
    expected, _ = train(save(make_shops(label=label)), **options)
    assert len(attribute(expected, "statistics")) == (7 if label == "classes" else 3)
    for where in ({"ranks": 3, "block_size": 512}, {"gpu": True, "ranks": 2}):
        assert train("t.csv", **options, **where)[0] == expected
    del options["label"]
    converted, _ = train(convert("t.csv", label="y"), ranks=2, **options)
    assert trees(converted) == trees(expected)


@pytest.mark.parametrize("encoding", ["target", "auto"])
def test_no_row_learns_its_own_label(encoding):
    table = make_shops(4000, shops=3000)[["shop", "y"]]
    table["y"] = np.random.default_rng(3).standard_normal(len(table))
    options = {**TARGET, "category_encoding": encoding, "max_depth": 2, "eval_train": True}
    model, summary = train(save(table), **options)
    assert summary["history"]["train"]["rmse"][-1] > 0.98 * table.y.std()
    names = [statistic["name"] for statistic in attribute(model, "statistics")]
    assert names == (["count"] if encoding == "auto" else ["target", "count"])


def test_rows_that_are_held_out_add_nothing():
    table = make_shops()
    options = {**TARGET, "valid_fraction": 0.3, "split_out": "split.csv"}
    before, _ = train(save(table), **options)
    parts = pd.read_csv("split.csv").iloc[:, -1]
    table.loc[parts != parts.mode()[0], "y"] += 100
    after, _ = train(save(table), **options)
    assert attribute(after, "statistics") == attribute(before, "statistics")


def test_more_categories_than_bins_can_hold_are_all_learnt():
    table = make_shops(300_000, shops=70_000)[["shop", "y"]]
    test = make_shops(2000, shops=70_000, seed=1)[["shop", "y"]]
    model, summary = train(save(table), valid=save(test, "test.csv"), **TARGET)
    assert len(attribute(model, "statistics")[0]["values"]) == table.shop.nunique() + 1 > 65_536
    assert_history_is_the_models(summary, "test.csv")
    assert evaluate("test.csv")["rmse"] < 0.85 * test.y.std()


def test_xgboost_and_shap_agree_with_the_predictions_for_new_categories_too():
    train(save(make_shops()), **{**TARGET, "category_encoding": "auto"})
    test = make_shops(200, shops=60, seed=1)
    test.loc[:9, "shop"] = "new"
    margins = predict(save(test, "test.csv"))
    assert_close(predict("test.csv", gpu=True), margins)
    booster = xgboost.Booster(model_file="model.json")
    features = predict("test.csv", output="features")
    types = {"feature_names": booster.feature_names, "feature_types": booster.feature_types}
    matrix = xgboost.DMatrix(features, enable_categorical=True, **types)
    assert_close(booster.predict(matrix), margins)
    shares = predict("test.csv", output="shap")
    assert shares.shape == (200, 5)
    assert_close(shares.sum(axis=1), margins)


def test_a_checkpoint_resumes_to_the_same_bytes_and_only_with_the_same_encoding():
    expected, _ = train(save(make_shops()), **TARGET)
    train("t.csv", **{**TARGET, "rounds": 3}, checkpoint="saved")
    assert train("t.csv", **TARGET, checkpoint="saved", ranks=2)[0] == expected
    other = {**TARGET, "category_encoding": "native", "checkpoint": "saved", "model": "m.json"}
    assert "--category-encoding" in refusal("train", data="t.csv", **other)


def test_a_model_with_statistics_is_trained_further_with_them():
    first, _ = train(save(make_shops()), **TARGET)
    Path("first.json").write_bytes(first)
    more = {"label": "y", "rounds": 2, "init_model": "first.json"}
    model, _ = train(save(make_shops(seed=1)), **more)
    assert attribute(model, "statistics") == attribute(first, "statistics")
    assert trees(model)[:8] == trees(first)


def test_tune_gives_a_command_that_repeats_its_winner():
    search = {"data": save(make_shops()), **TARGET, "grid": "max_depth=1,3", "model": "m.json"}
    command = summary_of("tune", **search, ranks=2)["train_command"]
    expected = Path("m.json").read_bytes()
    run(*command.split()[1:])
    assert Path("m.json").read_bytes() == expected
