"""pando auto: one answer, an honest estimate, and respect for what the user sets."""

import json
import tarfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost

from harness import (
    ROOT,
    assert_close,
    evaluate,
    predict,
    refusal,
    run,
    train,
    trees,
    xgboost_predict,
)
from running import Running, files_now
from shops import make_shops, save
from sparse_tables import write_both
from tasks import TASKS, make_table, settings_of

SHORT = {"label": "y", "rounds": 12}


def auto(data="t.csv", **options):
    """Returns the model's bytes and the summary, to which the log and the result are added."""
    done = run("auto", data=data, model="model.json", summary="summary.json", **options)
    summary = json.loads(Path("summary.json").read_text())
    return Path("model.json").read_bytes(), summary | {"log": done.stderr, "out": done.stdout}


@pytest.mark.parametrize(
    ("label", "task"),
    [("number", "reg:squarederror"), ("binary", "binary:logistic"), ("classes", "multi:softprob")],
)
def test_with_nothing_set_it_beats_train_and_estimates_the_test_loss(label, task):
    test = save(make_shops(6000, seed=1, label=label), "test.csv")
    train(save(make_shops(label=label)), label="y")
    [plain] = evaluate(test).values()
    _, summary = auto(label="y", valid=test)
    assert f", by {task}, " in summary["log"]
    [(metric, loss)] = evaluate(test).items()
    estimate = summary["estimate"]
    assert loss < 0.95 * plain
    assert abs(estimate["value"] - loss) < 4 * estimate["standard_error"] + 0.05 * loss
    assert estimate["value"] < 0.8 * estimate["constant"]
    assert summary["test"][metric] == pytest.approx(loss, rel=1e-5)
    assert f"estimated test {metric}: {estimate['value']:.5g} " in summary["out"]
    assert "columns by share of the gain: shop " in summary["out"]


@pytest.mark.parametrize("label", ["number", "classes"])
def test_one_answer_on_any_ranks_and_back_end(label):
    expected, summary = auto(save(make_shops(400, label=label)), label="y", rounds=4)
    for where in ({"ranks": 3, "block_size": 512}, {"ranks": 7}, {"gpu": True, "ranks": 2}):
        model, other = auto(label="y", rounds=4, **where)
        assert model == expected
        assert all(other[key] == summary[key] for key in ("estimate", "dependence", "out"))


@pytest.mark.parametrize("task", TASKS)
def test_every_objective_gives_a_model_that_beats_a_constant(task):
    data = make_table(task, 1000, weighted=True).write("d.h5")
    _, summary = auto(data, rounds=12, trials=2, folds=3, **settings_of(task))
    estimate, metric = summary["estimate"], summary["metric"]
    sign = -1 if metric.startswith(("auc", "ndcg", "map")) else 1
    assert sign * estimate["held_out"] < sign * estimate["constant"]
    if task != "cox":  # Its loss grows with the number of rows that are scored together.
        assert sign * evaluate(data, eval_metric=metric)[metric] < sign * estimate["constant"]
    x = make_table(task, 1000).x
    assert_close(predict(data, output="margin"), xgboost_predict(x, output_margin=True))


@pytest.mark.parametrize(
    "options",
    [
        {"booster": "dart", "rate_drop": 0.2},
        {"multi_strategy": "multi_output_tree"},
        {"num_parallel_tree": 2, "grow_policy": "lossguide", "max_leaves": 6},
        {"class_weight": "balanced", "max_bin": 1000},
    ],
)
def test_other_kinds_of_trees_are_blended_too(options):
    _, summary = auto(save(make_shops(label="classes")), **SHORT, trials=2, **options)
    assert evaluate("t.csv")["mlogloss"] < summary["estimate"]["value"] < 0.9 * np.log(3)


def test_xgboost_and_shap_agree_with_the_blend():
    auto(save(make_shops(label="classes")), **SHORT)
    margins = predict("t.csv", output="margin")
    booster = xgboost.Booster(model_file="model.json")
    types = {"feature_names": booster.feature_names, "feature_types": booster.feature_types}
    matrix = xgboost.DMatrix(predict("t.csv", output="features"), enable_categorical=True, **types)
    assert_close(booster.predict(matrix, output_margin=True), margins)
    assert_close(predict("t.csv", output="shap").reshape(900, 3, 5).sum(axis=2), margins)


def test_a_sparse_table_gives_the_model_of_the_dense_one():
    write_both("d", rows=600, columns=100)
    expected, _ = auto("d-dense.h5", rounds=4)
    assert auto("d.h5", rounds=4, ranks=2)[0] == expected


def test_given_parameters_and_constraints_are_kept():
    table = make_shops()
    model, summary = auto(save(table), **SHORT, max_depth=2, monotone_constraints="(0,-1,0,0)")
    assert max(len(tree["parents"]) for tree in trees(model)) == 7
    assert not any("max_depth" in each["parameters"] for each in summary["candidates"])
    smaller = predict("t.csv")
    assert np.all(predict(save(table.assign(size=table["size"] + 1))) <= smaller)


def test_offsets_are_kept_apart_from_the_blend():
    table = make_table("poisson", 1500)
    table.offset = np.random.default_rng(0).uniform(0, 2, 1500)
    table.y = np.random.default_rng(1).poisson((table.y + 0.5) * np.exp(table.offset))
    _, summary = auto(table.write("d.h5"), objective="count:poisson", base_margin="offset")
    assert summary["estimate"]["beats_constant"]
    assert predict("d.h5", base_margin="offset").mean() == pytest.approx(table.y.mean(), rel=0.1)


def test_groups_stay_together_so_a_shop_cannot_help_itself():
    table = make_shops()
    save(table.assign(owner=table.shop))
    by_rows = auto(**SHORT, drop="owner")[1]["estimate"]["value"]
    assert auto(**SHORT, fold_by="owner")[1]["estimate"]["value"] > 1.4 * by_rows


def test_timed_folds_predict_only_the_future():
    table = make_shops().assign(day=np.arange(900))
    table["y"] += table.day / 30
    by_rows = auto(save(table), **SHORT)[1]["estimate"]["value"]
    model, summary = auto(**SHORT, time_folds="day")
    assert summary["estimate"]["value"] > 2 * by_rows
    assert auto(**SHORT, time_folds="day", ranks=3)[0] == model


def test_large_data_gets_one_held_out_set():
    model, summary = auto(save(make_shops(200_000)), label="y", rounds=20)
    assert "3 settings, judged on one held-out set" in summary["log"]
    assert summary["estimate"]["value"] == pytest.approx(evaluate("t.csv")["rmse"], rel=0.03)
    assert auto(label="y", rounds=20, ranks=2)[0] == model


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_labels_and_an_id_are_no_better_than_a_constant(seed):
    table = make_shops(1500, shops=1000, seed=seed, label=["number", "binary", "classes"][seed])
    table["y"] = np.random.default_rng(seed).permutation(table.y)
    _, summary = auto(save(table), label="y")
    assert summary["estimate"]["value"] >= summary["estimate"]["constant"]
    assert "not clearly better than a constant" in summary["out"]


@pytest.mark.parametrize("label", [3, 2.5, "yes"])
def test_a_label_with_one_value_is_refused(label):
    save(make_shops().assign(y=label))
    message = refusal("auto", data="t.csv", label="y", model="m.json")
    assert str(label) in message and ("every label is" in message or "needs 2 classes" in message)


def test_a_rare_class_is_named_and_kept():
    table = make_shops(label="classes")
    table.loc[:1, "y"] = "rare"
    table.loc[2, "y"] = "single"
    _, summary = auto(save(table), **SHORT)
    assert "too few to learn or to judge well: 'rare', 'single'" in summary["log"]
    assert np.all(predict("t.csv").mean(axis=0)[3:] < 0.05)
    assert summary["estimate"]["beats_constant"]


@pytest.mark.parametrize("label", ["number", "binary"])
def test_fifty_rows_give_a_sensible_model_and_three_a_message(label):
    test = save(make_shops(shops=3, seed=100, label=label), "test.csv")
    ratios = []
    for seed in range(4):
        table = save(make_shops(50, shops=3, seed=seed, label=label))
        _, summary = auto(table, label="y", valid=test)
        ratios.append(summary["test"][summary["metric"]] / summary["estimate"]["constant"])
    assert np.mean(ratios) < 0.9
    save(make_shops(3))
    assert "needs at least 4" in refusal("auto", data="t.csv", label="y", model="m.json")


def test_two_numbers_are_classes_and_a_few_get_a_hint():
    table = make_shops()
    assert auto(save(table.assign(y=1 + (table.y > 0))), **SHORT)[1]["metric"] == "logloss"
    _, summary = auto(save(table.assign(y=table.y.round().astype(int))), **SHORT)
    assert summary["metric"] == "rmse" and "taken as a quantity" in summary["log"]


def test_a_budget_widens_the_search_and_prints_how_to_repeat_it():
    model, summary = auto(save(make_shops(300)), label="y", budget="4s", ranks=2)
    assert summary["out"].endswith(f"replace --budget by: {summary['repeat_with']}\n")
    _, trials, _, rounds = summary["repeat_with"].split()
    assert auto(label="y", trials=trials, rounds=rounds)[0] == model
    assert len(auto(**SHORT, trials=20)[1]["candidates"]) == 20


def test_a_budget_that_is_already_spent_still_gives_a_model():
    _, summary = auto(save(make_shops()), label="y", budget="0.001s")
    assert summary["repeat_with"] == "--trials 1 --rounds 10"
    assert summary["estimate"]["beats_constant"]


def test_a_run_that_is_killed_ends_the_same():
    expected, summary = auto(save(make_shops(2000)), label="y")
    options = {"data": "t.csv", "label": "y", "model": "model.json", "checkpoint": "saved"}
    for turn, fits in enumerate([2, 8, 14]):
        with Running("auto", checkpoint_every="20r", ranks=1 + turn, **options) as job:
            while job.process.poll() is None and len(files_now("saved/*/*.pando")) < fits:
                time.sleep(0.001)
            job.kill()
    model, resumed = auto(label="y", checkpoint="saved", ranks=2)
    assert (model, resumed["estimate"]) == (expected, summary["estimate"])
    assert resumed["resumed_fits"] > 8
    assert auto(label="y", checkpoint="saved")[0] == expected
    assert "--max-depth" in refusal("auto", max_depth=6, **options)


@pytest.mark.parametrize("repeats_settings", [False, True])
def test_a_long_search_that_forgets_poor_fits_resumes(repeats_settings):
    options = {"label": "y", "trials": 70, "rounds": 5, "checkpoint": "saved"}
    if repeats_settings:  # Only the depth is then left to draw.
        fixed = ["subsample", "colsample_bytree", "colsample_bynode", "lambda", "min_child_weight"]
        options |= dict.fromkeys(fixed, 1) | {"eta": 0.2, "max_cat_to_onehot": 4}
        options["category_encoding"] = "native"
    expected, summary = auto(save(make_shops(120, shops=20)), **options)
    model, resumed = auto(**options, ranks=2)
    assert (model, resumed["resumed_fits"]) == (expected, summary["fits"])


def test_the_first_model_and_checkpoints_of_auto_still_open():
    with tarfile.open(ROOT / "tests/fixtures/auto-1/files.tar.gz") as kept:
        kept.extractall()
    assert_close(predict("t.csv", "first.json"), pd.read_csv("first.csv").prediction.to_numpy())
    model, summary = auto(label="y", rounds=3, max_depth=2, checkpoint="saved")
    assert (summary["resumed_fits"], summary["fits"]) == (14, 19)
    assert model == Path("first.json").read_bytes()


def test_many_large_whole_labels_are_a_quantity():
    table = make_shops(12_000).sort_values("size").assign(y=1_700_000_000 + 7 * np.arange(12_000))
    _, summary = auto(save(table), **SHORT, trials=1)
    assert summary["estimate"]["value"] < 0.1 * table.y.std()


def test_the_summary_shows_calibration_and_dependence():
    _, summary = auto(save(make_shops(4000, label="binary")), label="y", rounds=60, trials=1)
    bins = pd.DataFrame(summary["calibration"])
    assert len(bins) == 20 and (bins.predicted - bins.observed).abs().max() < 0.12
    columns = {each["feature"]: each for each in summary["dependence"]}
    means = {name: np.array(each["means"]["prediction"]) for name, each in columns.items()}
    assert np.corrcoef(columns["size"]["values"], means["size"])[0, 1] > 0.95
    assert [columns["kind"]["categories"][i] for i in np.argsort(means["kind"])] == [
        "red",
        "green",
        "blue",
    ]
    assert np.ptp(means["noise"]) < 0.2 * np.ptp(means["shop"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": "1m", "trials": 3}, "--budget and --trials"),
        ({"use_best_model": True}, "--use-best-model is not for auto"),
        ({"init_model": "first.json"}, "--init-model is not an option of auto"),
        ({"grid": "eta=1,2"}, "--grid"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, message):
    assert message in refusal("auto", data=save(make_shops()), label="y", model="m.json", **options)
