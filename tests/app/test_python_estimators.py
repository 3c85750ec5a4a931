"""The estimators among scikit-learn, XGBoost, Optuna and shap."""

import copy
import pickle
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
import shap
import xgboost
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import pandoboost
from harness import assert_close, make_rows, predict, train, write
from pandoboost import InputError, PandoClassifier, PandoRanker, PandoRegressor
from scripts import make_orders

ROUNDING = (
    "gradients are rounded to integers row by row, so a row of weight 2 and two rows of weight 1 "
    "give predictions that differ in float32's last place, which is past the check's 1e-7; "
    "test_a_weight_counts_as_repeated_rows makes the same comparison within 1e-5"
)
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": ROUNDING,
    "check_sample_weight_equivalence_on_sparse_data": ROUNDING,
}


@parametrize_with_checks(
    [PandoClassifier(n_estimators=10, n_jobs=1), PandoRegressor(n_estimators=10, n_jobs=1)],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES,
)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


def test_a_weight_counts_as_repeated_rows():
    x, y, _ = make_rows("reg", 15, missing=0)
    times = np.arange(15) % 4
    weighted = PandoRegressor(n_estimators=5).fit(x, y, sample_weight=times)
    repeated = PandoRegressor(n_estimators=5).fit(x.repeat(times, axis=0), y.repeat(times))
    assert_close(weighted.predict(x), repeated.predict(x))


@pytest.mark.parametrize("kind", ["Classifier", "Regressor", "Ranker"])
def test_every_argument_of_xgboosts_is_taken(kind):
    theirs = getattr(xgboost, f"XGB{kind}")(n_estimators=3, max_depth=2).get_params()
    ours = {"Classifier": PandoClassifier, "Regressor": PandoRegressor, "Ranker": PandoRanker}[kind]
    assert set(theirs) <= set(ours().get_params())
    x, y, _ = make_rows("binary", 200)
    model = ours(**theirs).fit(x, y, **({"group": [50] * 4} if kind == "Ranker" else {}))
    assert model.get_booster().rounds == 3
    assert_close(model.to_xgboost().predict(x), model.predict(x))


def test_early_stopping_gives_the_command_lines_model_and_curves():
    (x, y, weight), (xv, yv, _) = make_rows("binary"), make_rows("binary", 500, seed=1)
    options = {"early_stopping_rounds": 5, "eval_metric": ["auc", "logloss"], "subsample": 0.7}
    expected, summary = train(
        write("d.h5", x, y, weight),
        valid=write("v.h5", xv, yv),
        objective="binary:logistic",
        rounds=500,
        seed=3,
        eval_train=True,
        monotone_constraints="(1,0,0,0,0,0,0,-1)",
        **options,
    )
    model = PandoClassifier(
        n_estimators=500, random_state=3, monotone_constraints=(1, 0, 0, 0, 0, 0, 0, -1), **options
    )
    model.fit(
        x,
        y,
        sample_weight=weight,
        eval_set=[(x.copy(), y), (xv, yv)],
        sample_weight_eval_set=[weight, None],
    )
    model.save_model("ours.json")
    assert Path("ours.json").read_bytes() == expected
    history = summary["history"]
    assert model.evals_result() == {
        "validation_0": history["train"],
        "validation_1": history["valid"],
    }
    assert model.best_iteration == np.argmin(history["valid"]["logloss"]) < 400
    assert model.best_score == min(history["valid"]["logloss"])
    assert np.array_equal(model.predict_proba(xv)[:, 1], predict("v.h5"))
    with pytest.raises(InputError, match="the training rows and then one other set"):
        model.fit(x, y, eval_set=[(xv, yv), (xv, yv)])


@pytest.mark.parametrize(
    "classes",
    [
        [False, True],
        [-1, 1],
        [1, 2, 5],
        [0.0, 1.0, 2.0],
        [2**40, 2**40 + 1, 2**40 + 2],
        ["10", "9"],
        ["10", "9", "8"],
        [" a", "b", "ü"],
        np.array(["a", "b"], object),
        np.array([3, 4], object),
        np.array(["2020-01-01", "2021-01-01"], "M8[s]"),
    ],
    ids=str,
)
@pytest.mark.parametrize("as_table", [np.asarray, pd.DataFrame])
def test_classes_come_back_sorted_and_as_they_were_given(classes, as_table):
    places = np.arange(300) % len(classes)
    x, y = (
        as_table(np.c_[places + np.random.default_rng(0).random(300) / 2]),
        np.asarray(classes)[places],
    )
    model = PandoClassifier(n_estimators=10).fit(x, y)
    assert model.classes_.tolist() == np.unique(y).tolist()
    assert model.predict(x).tolist() == y.tolist()
    assert model.predict_proba(x)[np.arange(300), np.searchsorted(model.classes_, y)].min() > 0.9


@pytest.mark.parametrize("objective", ["multi:softmax", "binary:logitraw"])
def test_objectives_that_predict_no_probabilities_still_give_them(objective):
    x, y, _ = make_rows(objective, 400)
    plain = PandoClassifier(n_estimators=4).fit(x, y).predict_proba(x)
    other = PandoClassifier(n_estimators=4, objective=objective).fit(x, y).predict_proba(x)
    assert np.abs(plain - other).max() < 1e-3


@pytest.mark.parametrize("name", ["m.json", "m.ubj"])
def test_a_model_survives_files_pickles_and_copies(name):
    frame = make_orders()
    x, y = frame.drop(columns="y"), frame["y"]
    model = PandoClassifier(n_estimators=8, rate_drop=0.1, booster="dart").fit(
        x, y, eval_set=[(x, y)]
    )
    model.save_model(Path(name))
    loaded = PandoClassifier()
    loaded.load_model(name)
    pickled = pickle.loads(pickle.dumps(model))
    for other in (loaded, pickled, copy.deepcopy(model)):
        assert np.array_equal(other.predict_proba(x), model.predict_proba(x))
        assert other.predict(x).tolist() == model.predict(x).tolist()
        assert other.feature_names_in_.tolist() == list(x.columns)
    assert pickled.evals_result_ == model.evals_result_
    assert clone(model).get_params()["rate_drop"] == 0.1
    assert model.evals_result_["validation_0"]["logloss"][-1] == pytest.approx(
        log_loss(y, model.predict_proba(x)), rel=1e-5
    )


def test_xgboosts_models_load_and_go_on():
    x, y, _ = make_rows("multi", 500)
    theirs = xgboost.XGBClassifier(n_estimators=3).fit(x, y)
    theirs.save_model("theirs.json")
    ours = PandoClassifier()
    ours.load_model("theirs.json")
    assert_close(ours.predict_proba(x), theirs.predict_proba(x))
    assert np.array_equal(ours.apply(x), theirs.apply(x))
    more = PandoClassifier(n_estimators=2).fit(x, y, xgb_model=theirs)
    assert more.get_booster().rounds == 5
    assert_close(more.predict_proba(x, iteration_range=(0, 3)), theirs.predict_proba(x))


@pytest.mark.parametrize("kind", [None, "weight", "cover", "total_gain", "total_cover"])
def test_importances_are_xgboosts(kind):
    x, y, _ = make_rows("reg", 500)
    x[:, 5] = 0
    model = PandoRegressor(n_estimators=5, importance_type=kind).fit(x, y)
    assert_close(
        model.feature_importances_,
        model.to_xgboost().set_params(importance_type=kind).feature_importances_,
    )


def test_a_ranker_takes_its_queries_in_each_of_xgboosts_ways():
    x, y, _ = make_rows("multi", 600)
    frame, qid = pd.DataFrame(x).add_prefix("x"), np.arange(600) // 20
    weights = 1 + np.arange(30) % 3
    frame.assign(y=y, qid=qid, w=weights[qid]).to_parquet("t.parquet")
    expected, _ = train(
        "t.parquet", label="y", qid="qid", weight="w", objective="rank:ndcg", rounds=4
    )
    for rows, queries in (
        (frame, {"qid": qid}),
        (frame, {"qid": [f"q{id}" for id in qid]}),
        (frame, {"group": [20] * 30}),
        (frame.assign(qid=qid), {}),
    ):
        model = PandoRanker(n_estimators=4).fit(
            rows, y, sample_weight=weights if queries else weights[qid], **queries
        )
        assert model.get_booster().to_json().encode() == expected
    model.fit(x, y, group=[20] * 30, eval_set=[(x[:200], y[:200])], eval_group=[[20] * 10])
    assert (
        model.score(x[:200], y[:200], qid[:200])
        == model.evals_result_["validation_0"]["ndcg@32"][-1]
    )
    with pytest.raises(InputError, match="needs query ids; add them with `qid`"):
        model.fit(x, y)


def test_a_pipeline_is_searched_in_other_processes(monkeypatch):
    x, y, _ = make_rows("binary", 600, missing=0)
    pipeline = make_pipeline(StandardScaler(), PandoClassifier(n_estimators=10))
    grid = {
        "pandoclassifier__learning_rate": [1e-4, 0.3],
        "pandoclassifier__max_leaves": np.array([0, 8]),
    }
    search = GridSearchCV(
        pipeline, grid, scoring="neg_log_loss", cv=2, n_jobs=2, error_score="raise"
    ).fit(x, y)
    assert search.best_params_["pandoclassifier__learning_rate"] == 0.3
    assert search.score(x, y) > -0.5


def test_optuna_prunes_a_trial_from_a_callback():
    x, y, _ = make_rows("reg", 600)

    def objective(trial):
        def report(ended):
            trial.report(ended.metrics["valid"]["rmse"], ended.number)
            if trial.should_prune():
                raise optuna.TrialPruned

        model = PandoRegressor(
            n_estimators=10,
            learning_rate=trial.suggest_float("eta", 0.001, 0.5),
            callbacks=[report],
        )
        return model.fit(x[:400], y[:400], eval_set=[(x[400:], y[400:])]).evals_result_[
            "validation_0"
        ]["rmse"][-1]

    study = optuna.create_study(pruner=optuna.pruners.MedianPruner(n_startup_trials=1))
    for eta in (0.3, 0.001):
        study.enqueue_trial({"eta": eta})
    study.optimize(objective, n_trials=2)
    assert [trial.state.name for trial in study.trials] == ["COMPLETE", "PRUNED"]
    assert len(study.trials[1].intermediate_values) == 1


@pytest.mark.parametrize("objective", ["binary", "multi"])
def test_shap_agrees_with_the_models_own_values(objective):
    x, y, _ = make_rows(objective, 300)
    model = PandoClassifier(n_estimators=4).fit(x, y)
    ours, theirs = model.explain(x[:20]), shap.TreeExplainer(model.to_xgboost())(x[:20])
    assert_close(ours.values, theirs.values)
    assert_close(
        ours.values.sum(axis=1) + ours.base_values, model.predict(x[:20], output_margin=True)
    )
    by_calls = shap.Explainer(model.predict_proba, x[:10])(x[:2])
    assert_close(by_calls.values.sum(axis=1) + by_calls.base_values, model.predict_proba(x[:2]))


def test_an_explanation_has_a_frames_own_columns():
    frame = make_orders(300)
    explanation = (
        PandoClassifier(n_estimators=4).fit(frame, "y").explain(frame[frame.columns[::-1]])
    )
    assert explanation.feature_names == list(frame.columns[:-1])
    assert explanation[:, "account"].data.tolist() == frame["account"].tolist()


def test_a_notebook_shows_the_curves_and_the_importance_as_text():
    x, y, _ = make_rows("reg", 300)
    frame = pd.DataFrame(x).add_prefix("<script>")
    model = PandoRegressor(early_stopping_rounds=3).fit(
        frame[:200], y[:200], eval_set=[(frame[200:], y[200:])]
    )
    card = model.get_booster()._repr_html_()
    assert card in model._repr_mimebundle_()["text/html"]
    assert "<polyline" in card
    assert f"best round: {model.best_iteration + 1}<" in card
    assert "&lt;script&gt;0" in card
    assert "<script" not in card


def test_two_spellings_of_a_parameter_must_agree():
    x, y, _ = make_rows("reg", 100)
    with pytest.raises(InputError, match=r"`learning_rate` is 0.5 and `eta` is 0.01, but"):
        PandoRegressor(eta=0.01).set_params(learning_rate=0.5).fit(x, y)
    model = PandoRegressor(rounds=3)
    model.rounds = 4
    assert clone(model).fit(x, y).get_booster().rounds == 4
    assert pandoboost.train({"n_estimators": 3}, x, y, rounds=2).rounds == 2
    assert (
        PandoRegressor(objective="quantile", alpha=0.9, reg_alpha=1).fit(x, y).predict(x).mean()
        > y.mean()
    )


def test_a_subclass_keeps_its_own_arguments_and_passes_on_the_rest():
    class Mine(PandoClassifier):
        def __init__(self, note="", **more):
            super().__init__(**more)
            self.note = note

    x, y, _ = make_rows("binary", 100)
    model = clone(Mine(note="mine", n_estimators=3)).fit(x, y)
    assert (model.note, model.get_booster().rounds) == ("mine", 3)


def test_xgboosts_defaults_serve_many_classes_and_the_training_rows_are_known_in_any_form():
    x, y, weight = make_rows("multi", 300)
    model = PandoClassifier(
        **xgboost.XGBClassifier(n_estimators=2, interaction_constraints="").get_params()
    )
    model.fit(
        x,
        y.tolist(),
        sample_weight=weight,
        eval_set=zip([x, x[:50]], [pd.Series(y), y[:50]], strict=True),
    )
    assert model.n_classes_ == 4
    assert list(model.evals_result_) == ["validation_0", "validation_1"]


def test_missing_and_the_best_round_pass_between_pando_and_xgboost():
    x, y, _ = make_rows("reg", 400)
    x = np.nan_to_num(x, nan=-999)
    ours = PandoRegressor(n_estimators=5, missing=-999).fit(x, y)
    assert_close(ours.to_xgboost().predict(x), ours.predict(x))
    theirs = xgboost.XGBRegressor(missing=-999, early_stopping_rounds=5)
    theirs.fit(x[:300], y[:300], eval_set=[(x[300:], y[300:])], verbose=False)
    ours.load_model(theirs.get_booster().save_raw("ubj"))
    assert_close(ours.predict(x), theirs.predict(x))


def test_xgboost_is_given_derived_features_after_a_warning():
    frame = make_orders(300)[["account", "day"]]
    model = PandoRegressor(n_estimators=5).fit(frame, frame["account"] % 7)
    with pytest.warns(pandoboost.PandoWarning, match="features that pando derives"):
        theirs = model.to_xgboost()
    features = model.get_booster().predict(frame, "features")
    assert_close(theirs.predict(features, validate_features=False), model.predict(frame))


def test_columns_are_found_by_names_of_any_kind():
    x, y, _ = make_rows("reg", 200, columns=3)
    for names in ([2020, 2021, 2022], ["", "a", "b"]):
        frame = pd.DataFrame(x, columns=names)
        model = PandoRegressor(n_estimators=3).fit(frame, y)
        assert model.n_features_in_ == 3
        assert np.array_equal(
            model.predict(frame[[names[0], names[2], names[1]]]), model.predict(x)
        )


def test_labels_of_other_kinds_come_back_as_they_were():
    frame = pd.DataFrame({"x": np.arange(100.0) % 2})
    stamps = pd.to_datetime(frame["x"], unit="D", utc=True)
    for y in (pd.cut(frame["x"], 2), stamps, frame["x"].astype(int).astype(str)):
        assert PandoClassifier(n_estimators=5).fit(frame, y).predict(frame).tolist() == y.tolist()
    model = PandoClassifier(n_estimators=5, drop_unlabelled=True).fit(
        frame.assign(y=y.mask(y.index == 0)), "y"
    )
    assert model.predict(frame).tolist() == y.tolist()


def test_a_rankers_score_is_its_own_metric():
    x, y, _ = make_rows("multi", 200)
    qid = np.arange(200) // 20
    model = PandoRanker(n_estimators=2, eval_at=2).fit(
        x, y, qid=qid[:, None], eval_set=(x, y), eval_qid=[qid]
    )
    assert model.score(x, y, qid) == model.evals_result_["validation_0"]["ndcg@2"][-1]
    with pytest.raises(InputError, match="`group` adds up to 20, but X has 200 rows"):
        model.fit(x, y, group=[20])
    with pytest.raises(InputError, match="cannot be a function"):
        PandoRanker(objective=max).fit(x, y, qid=qid)
