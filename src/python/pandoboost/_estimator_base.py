"""What the scikit-learn estimators have in common: XGBoost's arguments, fitting, and the model."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from pandoboost._arrays import on_host
from pandoboost._booster import Booster, History, Output, Path
from pandoboost._callbacks import AfterRound, Callback
from pandoboost._errors import InputError
from pandoboost._session import on_all_ranks
from pandoboost._tables import Table, paths_in
from pandoboost._training import as_engine_model, prepare, run_training

if TYPE_CHECKING:
    import xgboost
    from mpi4py.MPI import Intracomm

Estimator = TypeVar("Estimator", bound="PandoModel")
Peer = TypeVar("Peer", bound="xgboost.XGBModel")
Pairs = Sequence[tuple[Any, Any]]

# These are the estimator's own business, or have no effect here.
_NOT_FOR_THE_ENGINE = (
    "callbacks",
    "comm",
    "importance_type",
    "enable_categorical",
    "feature_types",
)


def _are_equal(first: Any, second: Any) -> bool:
    if first is second:
        return True
    if type(first) is not type(second) or getattr(first, "shape", 0) != getattr(second, "shape", 0):
        return False
    if isinstance(first, np.ndarray):
        return bool(np.array_equal(first, second, equal_nan=first.dtype.kind == "f"))
    return (
        bool(first.equals(second))
        if hasattr(first, "equals")
        else paths_in(first) == paths_in(second) != []
    )


def _are_same_rows(first: Table, second: Table) -> bool:
    if not _are_equal(first.X, second.X):
        return False
    return first.y is second.y or np.array_equal(
        on_host(first.y).ravel(), on_host(second.y).ravel()
    )


def eval_tables(eval_set: Pairs | None, **beside: Sequence[Any] | None) -> list[Table]:
    """Each of `beside` is a member of Table, with a value for each pair."""
    pairs = () if eval_set is None else eval_set if isinstance(eval_set, tuple) else list(eval_set)
    if isinstance(pairs, tuple) and len(pairs) == 2 and not isinstance(pairs[0], tuple):
        pairs = [(pairs[0], pairs[1])]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise InputError("`eval_set` must be a list of pairs, as in [(X_valid, y_valid)]")
    tables = [Table(*pair) for pair in pairs]
    for member, given in beside.items():
        if given is not None and len(given) != len(tables):
            raise InputError(f"`eval_set` has {len(tables)} pairs, but {len(given)} of `{member}`")
        tables = [
            replace(table, **{member: values}) if values is not None else table
            for table, values in zip_longest(tables, () if given is None else given)
        ]
    return tables


class PandoModel(BaseEstimator):  # type: ignore[misc]
    """The arguments are those of XGBoost's estimators, and None keeps a parameter's default.

    `gpus` is how many GPUs this process uses, and `comm` an mpi4py communicator whose ranks each
    pass their own rows to `fit`. Any other of pando's parameters may be given by name too.
    """

    comm: "Intracomm | None"
    _labels_are_classes = False
    _usual_objective: str | None = None

    def __init__(
        self,
        *,
        n_estimators: int | None = None,
        learning_rate: float | None = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_bin: int | None = None,
        grow_policy: str | None = None,
        objective: str | Callable[..., Any] | None = None,
        booster: str | None = None,
        tree_method: str | None = None,
        gamma: float | None = None,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        sampling_method: str | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        reg_alpha: float | None = None,
        reg_lambda: float | None = None,
        scale_pos_weight: float | None = None,
        base_score: float | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        missing: float | None = None,
        num_parallel_tree: int | None = None,
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        importance_type: str | None = None,
        enable_categorical: bool | None = None,
        feature_types: Sequence[str] | None = None,
        feature_weights: Any = None,
        max_cat_to_onehot: int | None = None,
        max_cat_threshold: int | None = None,
        multi_strategy: str | None = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        callbacks: Sequence[Callback] | None = None,
        verbosity: int | None = None,
        validate_parameters: bool | None = None,
        n_jobs: int | None = None,
        device: str | None = None,
        gpus: int | None = None,
        comm: "Intracomm | None" = None,
        **kwargs: Any,
    ) -> None:
        arguments = dict(locals())
        for name in _NAMED_ARGUMENTS:
            setattr(self, name, arguments[name])
        self._more_names: tuple[str, ...] = ()
        self._set_more(kwargs)

    def _set_more(self, params: dict[str, Any]) -> None:
        for name, value in params.items():
            if hasattr(type(self), name):
                raise InputError(f"`{name}` is not a parameter")
            setattr(self, name, value)
        self._more_names = tuple(dict.fromkeys([*self._more_names, *params]))

    @classmethod
    def _get_param_names(cls) -> list[str]:
        """A subclass that passes keywords on has these arguments as well as its own."""
        passes_on = inspect.getfullargspec(cls.__init__).varkw is not None
        return sorted({*super()._get_param_names(), *(_NAMED_ARGUMENTS if passes_on else ())})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {
            **super().get_params(deep),
            **{name: getattr(self, name) for name in self._more_names},
        }

    def set_params(self: Estimator, **params: Any) -> Estimator:
        named = self._get_param_names()
        super().set_params(**{name: params[name] for name in params if name in named})
        self._set_more({name: params[name] for name in params if name not in named})
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A communicator means nothing in another process."""
        return {**super().__getstate__(), "comm": None}

    def __sklearn_clone__(self: Estimator) -> Estimator:
        """A communicator cannot be copied, so clones share it."""
        shared, self.comm = self.comm, None
        try:
            made: Estimator = super().__sklearn_clone__()
        finally:
            self.comm = shared
        made.comm = shared
        return made

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "booster_")

    def _engine_params(self) -> dict[str, Any]:
        params = {name: getattr(self, name) for name in (*_NAMED_ARGUMENTS, *self._more_names)}
        # Older versions of XGBoost print an empty text for a parameter that is unset.
        params |= {
            name: None for name, value in params.items() if isinstance(value, str) and not value
        }
        own = {name: params.pop(name) for name in _NOT_FOR_THE_ENGINE}
        if own["feature_types"] is not None:
            kinds = enumerate(own["feature_types"])
            params.setdefault("categorical", [f"feature:{at}" for at, kind in kinds if kind == "c"])
        if hasattr(state := params["random_state"], "bytes"):
            params["random_state"] = int.from_bytes(state.bytes(4), "little")
        self._choose_objective(params)
        if params["n_jobs"] is not None:
            params.setdefault("threads", max(params.pop("n_jobs"), 0))
        return params

    def _choose_objective(self, params: dict[str, Any]) -> None:
        params["objective"] = params["objective"] or self._usual_objective

    def _fit(
        self: Estimator,
        tables: Callable[[], list[Table]],
        xgb_model: Any,
        verbose: bool | int | None,
        comm: "Intracomm | None",
    ) -> Estimator:
        """`tables` gives the training table, and then those of `eval_set`."""
        comm = self.comm if comm is None else comm
        with on_all_ranks(comm):
            data, *scored = tables()
            params = self._engine_params()
            if data.y is None and not paths_in(data.X) and "label" not in params:
                raise InputError(
                    f"{type(self).__name__} requires y to be passed, but the target y is None"
                )
            # The engine scores its own training rows and one other set, which decides when to stop.
            sets = ["train" if _are_same_rows(table, data) else "valid" for table in scored[:-1]]
            sets += ["valid"] if scored else []
            if sets.count("valid") > 1:
                raise InputError(
                    "`eval_set` may have the training rows and then one other set; score any more "
                    "afterwards, with get_booster().evaluate"
                )
            if "train" in sets:
                params["eval_train"] = True
            call = prepare(params, data, scored[-1] if scored else None, comm)
            start = as_engine_model(xgb_model)
            after_round = AfterRound(
                self.callbacks or (), verbose if call.session.is_first else False
            )
        self._adopt(run_training(call, start, after_round, self._labels_are_classes), data)
        history = self.booster_.history
        names = sets or [rows for rows in history if rows == "valid"]
        self.evals_result_: History = {
            f"validation_{at}": history[rows] for at, rows in enumerate(names)
        }
        return self

    def _adopt(self, booster: Booster, data: Table | None = None) -> None:
        """`data` is what it was trained on, unless it has been loaded."""
        self.booster_ = booster
        # XGBoost's files keep the rounds after the best, and do not record `missing`.
        best = booster.best_iteration
        has_more_rounds = data is None and best is not None and best + 1 < booster.rounds
        self._scoring: dict[str, Any] = (
            {"iteration_range": (0, (best or 0) + 1)} if has_more_rounds else {}
        )
        if data is None and self.missing is not None and self.missing == self.missing:
            self._scoring["missing"] = self.missing
        self.n_features_in_ = booster.features
        self.__dict__.pop("feature_names_in_", None)
        if booster.feature_names:
            self.feature_names_in_ = np.array(booster.feature_names, object)

    def _predict(
        self, X: Any, output: Output, base_margin: Any, iteration_range: Any
    ) -> NDArray[Any]:
        """A model that was trained on a GPU may predict where there is none."""
        booster = self.get_booster()
        shape: tuple[int, ...] = getattr(X, "shape", ())
        is_named = hasattr(self, "feature_names_in_") and not isinstance(X, np.ndarray)
        if len(shape) == 2 and shape[1] != self.n_features_in_ and not is_named:
            raise InputError(
                f"X has {shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return booster.predict(
            X,
            output,
            base_margin=base_margin,
            **(
                self._scoring
                | ({} if iteration_range is None else {"iteration_range": iteration_range})
            ),
            device="cpu" if self.device == "cpu" else None,
            threads=self.n_jobs and max(self.n_jobs, 0),
        )

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
    ) -> NDArray[Any]:
        """A frame's columns are always found by name, whatever `validate_features` says."""
        output: Output = "margin" if output_margin else "value"
        return self._predict(X, output, base_margin, iteration_range).astype(np.float64)

    def apply(self, X: Any, iteration_range: tuple[int, int] | None = None) -> NDArray[Any]:
        """Returns the node that each tree ends in, for each row."""
        return self._predict(X, "leaf", None, iteration_range)

    def explain(self, X: Any) -> Any:
        """The SHAP values of some rows, in the form that `shap.plots` draws."""
        return self.get_booster().explain(X, **self._scoring)

    def get_booster(self) -> Booster:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"this {type(self).__name__} is not fitted yet; call fit or load_model"
            )
        return self.booster_

    def save_model(self, fname: Path) -> None:
        """Writes XGBoost's JSON, or UBJSON if the name ends in .ubj."""
        self.get_booster().save(fname)

    def load_model(self, fname: Path | bytes | bytearray) -> None:
        """Reads a model that pando or XGBoost wrote."""
        self._adopt(
            Booster.from_json(fname)
            if isinstance(fname, bytes | bytearray)
            else Booster.load(fname)
        )
        self.evals_result_ = {}

    def _as_xgboost(self, kind: Callable[..., Peer]) -> Peer:
        booster = self.get_booster()
        model = kind(
            enable_categorical=True, missing=np.nan if self.missing is None else self.missing
        )
        model.load_model(booster.to_xgboost().save_raw())
        return model

    def evals_result(self) -> History:
        self.get_booster()
        return self.evals_result_

    @property
    def best_iteration(self) -> int:
        found = self.get_booster().best_iteration
        if found is None:
            raise AttributeError("there is a best round only with early stopping")
        return found

    @property
    def best_score(self) -> float:
        found = self.get_booster().best_score
        if found is None:
            raise AttributeError("there is a best score only with early stopping")
        return found

    @property
    def feature_importances_(self) -> NDArray[np.float32]:
        """Each feature's share of `importance_type`, by default the mean gain of a split."""
        booster = self.get_booster()
        scores = booster.get_score(self.importance_type or "gain")
        values = np.array([scores.get(name, 0) for name in booster.importance()])
        return np.asarray(values / (values.sum() or 1), np.float32)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**kwargs)
        if self.__sklearn_is_fitted__():
            bundle["text/html"] = bundle.get("text/html", "") + self.booster_._repr_html_()
        return bundle


_NAMED_ARGUMENTS = inspect.getfullargspec(PandoModel.__init__).kwonlyargs
