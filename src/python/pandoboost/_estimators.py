"""The scikit-learn estimators. Their arguments and methods are those of XGBoost's."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import column_or_1d

from pandoboost._arrays import NUMERIC_KINDS, on_host
from pandoboost._booster import Booster
from pandoboost._errors import InputError
from pandoboost._estimator_base import Estimator, Pairs, PandoModel, eval_tables
from pandoboost._frames import as_codes
from pandoboost._params import decoded
from pandoboost._session import on_all_ranks
from pandoboost._tables import Table, engine_name

if TYPE_CHECKING:
    import xgboost
    from mpi4py.MPI import Intracomm


class _RowModel(PandoModel):
    """An estimator whose rows each stand alone, and are in no queries."""

    def _checked_labels(self, y: Any) -> Any:
        return y

    def fit(
        self: Estimator,
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Pairs | None = None,
        verbose: bool | int | None = None,
        xgb_model: Any = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        comm: "Intracomm | None" = None,
    ) -> Estimator:
        """`X` is anything that a Table takes, and `y` an array or the name of a column.

        `eval_set` may list the training rows, and then one set to validate on. `xgb_model` is a
        model to add rounds to. `verbose` is True for a progress bar, or a number for a line every
        so many rounds.
        """

        def tables() -> list[Table]:
            data = Table(
                X, self._checked_labels(y), sample_weight=sample_weight, base_margin=base_margin
            )
            scored = eval_tables(
                eval_set, sample_weight=sample_weight_eval_set, base_margin=base_margin_eval_set
            )
            return [data, *scored]

        return self._fit(tables, xgb_model, verbose, comm)


class PandoRegressor(RegressorMixin, _RowModel):  # type: ignore[misc]
    """Predicts a number, or several. `help(PandoRegressor.__init__)` lists the arguments."""

    _usual_objective = "reg:squarederror"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def to_xgboost(self) -> "xgboost.XGBRegressor":
        import xgboost

        return self._as_xgboost(xgboost.XGBRegressor)


def _labels_of(data: Table | None) -> NDArray[Any] | None:
    """The labels that a model was trained on, if they are at hand."""
    if data is None or data.y is None:
        return None
    if not isinstance(data.y, str):
        return on_host(data.y).ravel()
    is_column = data.y in getattr(data.X, "column_names", getattr(data.X, "columns", ()))
    return on_host(data.X[data.y]) if is_column else None


def _labels_named(names: list[str], labels: NDArray[Any] | None) -> NDArray[Any]:
    """The classes as the labels had them. Without those, names of numbers are numbers."""
    numbers = [decoded(name) for name in names]
    are_numbers = (
        not any(isinstance(number, str) for number in numbers) and [*map(str, numbers)] == names
    )
    if labels is not None and labels.dtype.kind not in NUMERIC_KINDS:
        codes, given = as_codes(labels, "`y`")
        if given:
            rows = np.zeros(len(given) + 1, int)  # A row of each name. The last is for nulls.
            rows[codes] = np.arange(len(codes))
            by_name = {engine_name(name): labels[rows[code]] for code, name in enumerate(given)}
            kind = "U" if labels.dtype.kind == "U" else labels.dtype
            return np.array([by_name.get(name, name) for name in names], kind)
        labels = np.array(labels[~np.isnan(codes)][:1].tolist())
    if not are_numbers:
        return np.array(names, object)
    return np.array(numbers, labels.dtype if labels is not None and len(labels) > 0 else None)


class PandoClassifier(ClassifierMixin, _RowModel):  # type: ignore[misc]
    """Chooses among classes, which may be any numbers or text.

    `help(PandoClassifier.__init__)` lists the arguments.
    """

    _labels_are_classes = True

    def _choose_objective(self, params: dict[str, Any]) -> None:
        """The number of classes decides, as in XGBoost when it is given its default."""
        if params["objective"] == "binary:logistic":
            params["objective"] = None

    def _checked_labels(self, y: Any) -> Any:
        if y is None or isinstance(y, str) or len(getattr(y, "shape", ())) == 1:
            return y
        return column_or_1d(on_host(y), warn=True)

    def _adopt(self, booster: Booster, data: Table | None = None) -> None:
        if not booster.objective.startswith(("binary:", "multi:", "reg:logistic")):
            raise InputError(f"a classifier cannot have the objective {booster.objective}")
        super()._adopt(booster, data)
        numbered = [str(number) for number in range(max(booster.outputs, 2))]
        labels = _labels_named(booster.classes or numbered, _labels_of(data))
        # scikit-learn wants the classes sorted, and the engine's order may be another.
        self._columns = np.argsort(labels)
        self.classes_ = labels[self._columns]
        self.n_classes_ = len(labels)

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
    ) -> NDArray[np.float32]:
        """Returns each row's probability of each of `classes_`."""
        objective = self.get_booster().objective
        has_link = objective not in ("multi:softmax", "binary:logitraw")
        found = self._predict(X, "value" if has_link else "margin", base_margin, iteration_range)
        if not has_link:
            from scipy.special import expit, softmax

            found = expit(found) if found.ndim == 1 else softmax(found, axis=1)
        if found.ndim == 1:
            found = np.array([1 - found, found]).T
        return found.take(self._columns, axis=1)

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
    ) -> NDArray[Any]:
        """Returns each row's most likely class.

        Margins, here and in `base_margin`, are in the model's order, `get_booster().classes`. That
        is the order of `classes_` unless `positive` is given or the labels are numbers as text.
        """
        if output_margin:
            return self._predict(X, "margin", base_margin, iteration_range)
        chances = self.predict_proba(X, validate_features, base_margin, iteration_range)
        return np.asarray(self.classes_[chances.argmax(axis=1)])

    def to_xgboost(self) -> "xgboost.XGBClassifier":
        """XGBoost numbers the classes from 0, in the order of `get_booster().classes`."""
        import xgboost

        return self._as_xgboost(xgboost.XGBClassifier)


def _query_table(table: Table, sizes: Any, first_id: int) -> Table:
    """Takes the queries from their sizes or from a column named qid, as XGBoost does.

    Weights for each query become weights for each row.
    """
    qid, weights = table.qid, table.sample_weight
    if sizes is not None and qid is not None:
        raise InputError("`group` and `qid` each give the queries; use one")
    if sizes is not None:
        qid = np.repeat(first_id + np.arange(len(sizes)), on_host(sizes).astype(np.int64))
        if len(qid) != getattr(table.X, "shape", qid.shape)[0]:
            raise InputError(
                f"`group` adds up to {len(qid):,}, but X has {table.X.shape[0]:,} rows"
            )
    columns = getattr(table.X, "column_names", getattr(table.X, "columns", ()))
    if "qid" in columns and not isinstance(qid, str):
        if qid is not None:
            raise InputError("X has a column `qid`, so the queries cannot be given apart too")
        qid = "qid"
    ids = (table.X[qid] if qid in columns else None) if isinstance(qid, str) else qid
    if ids is not None and weights is not None and not isinstance(weights, str):
        ids = on_host(ids).ravel()
        places = np.cumsum(np.r_[0, ids[1:] != ids[:-1]])
        if len(weights) == places[-1] + 1:
            weights = on_host(weights)[places]
    return Table(table.X, table.y, sample_weight=weights, base_margin=table.base_margin, qid=qid)


class PandoRanker(PandoModel):
    """Ranks the rows of each query. `help(PandoRanker.__init__)` lists the arguments."""

    _usual_objective = "rank:ndcg"

    def _choose_objective(self, params: dict[str, Any]) -> None:
        if callable(params["objective"]):
            raise InputError(
                "a ranker's objective cannot be a function, which would see no queries"
            )
        super()._choose_objective(params)

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        group: Any = None,
        qid: Any = None,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Pairs | None = None,
        eval_group: Sequence[Any] | None = None,
        eval_qid: Sequence[Any] | None = None,
        verbose: bool | int | None = None,
        xgb_model: Any = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        comm: "Intracomm | None" = None,
    ) -> "PandoRanker":
        """`qid` has each row's query, or `group` each query's size. The rest is as usual."""
        comm = self.comm if comm is None else comm
        with on_all_ranks(comm):
            data = Table(X, y, sample_weight=sample_weight, base_margin=base_margin, qid=qid)
            beside = {"sample_weight": sample_weight_eval_set, "base_margin": base_margin_eval_set}
            given = [data, *eval_tables(eval_set, qid=eval_qid, **beside)]
            sizes = [group, *([None] * (len(given) - 1) if eval_group is None else eval_group)]
            if len(sizes) != len(given):
                raise InputError("`eval_group` must have an item for each pair of `eval_set`")
            counts = [0 if own is None else len(own) for own in sizes]
        # Queries are numbered on from those of the lower ranks, so that no two share an id.
        lower = [] if comm is None else comm.allgather(counts)[: comm.rank]

        def tables() -> list[Table]:
            firsts = [sum(theirs[at] for theirs in lower) for at in range(len(given))]
            return list(map(_query_table, given, sizes, firsts))

        return self._fit(tables, xgb_model, verbose, comm)

    def score(self, X: Any, y: Any, qid: Any = None) -> float:
        """Returns the last named metric of `eval_metric`, or the objective's own."""
        given = (
            self.eval_metric if isinstance(self.eval_metric, list | tuple) else [self.eval_metric]
        )
        names = [name for name in given if isinstance(name, str)]
        table = _query_table(Table(X, y, qid=qid), None, 0)
        places = getattr(self, "eval_at", None)
        scores = self.get_booster().evaluate(
            table, eval_metric=names or None, eval_at=places, **self._scoring
        )
        return list(scores.values())[-1]

    def to_xgboost(self) -> "xgboost.XGBRanker":
        import xgboost

        return self._as_xgboost(xgboost.XGBRanker)
