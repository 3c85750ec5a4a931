"""A trained model."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from pandoboost import _engine
from pandoboost._errors import InputError, PandoWarning
from pandoboost._params import encoded
from pandoboost._session import Session, on_all_ranks, take_session
from pandoboost._tables import Table, as_table, open_tables

if TYPE_CHECKING:
    import shap
    import xgboost
    from mpi4py.MPI import Intracomm

Output = Literal["value", "margin", "class", "leaf", "shap", "interactions", "features"]
_OUTPUTS = get_args(Output)  # In the engine's order.
History = dict[str, dict[str, list[float]]]
Path = str | os.PathLike[str]


def as_history(curves: list[tuple[str, str, list[float]]]) -> History:
    history: History = {}
    for rows, metric, values in curves:
        history.setdefault(rows, {})[metric] = values
    return history


@dataclass(frozen=True)
class Importance:
    """How the trees use one feature."""

    splits: int = 0
    total_gain: float = 0
    total_cover: float = 0


_IMPORTANCES: dict[str, Callable[[Importance], float]] = {
    "weight": lambda use: use.splits,
    "gain": lambda use: use.total_gain / use.splits,
    "cover": lambda use: use.total_cover / use.splits,
    "total_gain": lambda use: use.total_gain,
    "total_cover": lambda use: use.total_cover,
}


class Booster:
    """A model, from `train`, `auto` or `Booster.load`. It never changes, and threads may share it.

    `history` has every round that training ran, by set ("train" or "valid") and then by metric. A
    pickle keeps it, and a model's file does not.
    """

    def __init__(self, model: _engine.Booster, history: History | None = None) -> None:
        if not isinstance(model, _engine.Booster):
            raise TypeError("a Booster comes from train, auto, Booster.load or Booster.from_json")
        self._model = model
        self.history = as_history(model.history()) if history is None else history

    @classmethod
    def load(cls, path: Path) -> "Booster":
        """Reads XGBoost's JSON or UBJSON, which pando or XGBoost wrote."""
        return cls(_engine.Booster.load(os.fsencode(os.path.expanduser(path))))

    @classmethod
    def from_json(cls, text: str | bytes | bytearray) -> "Booster":
        """Takes what a model's file holds, which as bytes may be UBJSON too."""
        return cls(
            _engine.Booster.from_json(text.encode() if isinstance(text, str) else bytes(text))
        )

    def save(self, path: Path) -> None:
        """Writes JSON, or UBJSON if the name ends in .ubj. The file appears whole or not at all."""
        self._model.save(os.fsencode(os.path.expanduser(path)))

    def to_json(self) -> str:
        return self._model.to_json().decode()

    def to_xgboost(self) -> "xgboost.Booster":
        import xgboost

        if self._model.derives_features:
            message = (
                "this model has features that pando derives from dates, large integers or "
                'categories, so give XGBoost predict(X, "features") in place of X'
            )
            warnings.warn(message, PandoWarning, stacklevel=2)
        return xgboost.Booster(model_file=bytearray(self._model.to_json()))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model's file, which every later release reads."""
        return {"model": self._model.to_json(), "history": self.history}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._model = _engine.Booster.from_json(state["model"])
        self.history = state["history"]

    @property
    def objective(self) -> str:
        return self._model.objective

    @property
    def features(self) -> int:
        """How many columns a table must have. One of dates is one feature."""
        return self._model.features

    @property
    def outputs(self) -> int:
        return self._model.outputs

    @property
    def rounds(self) -> int:
        return self._model.rounds

    @property
    def feature_names(self) -> list[str]:
        """It is empty if the model goes by position."""
        return self._model.feature_names

    @property
    def classes(self) -> list[str]:
        """It is empty if the labels are used as they are."""
        return self._model.classes

    @property
    def best_iteration(self) -> int | None:
        """With early stopping, the best round, counted from 0 as in XGBoost."""
        found = self._model.attributes.get("best_iteration")
        return None if found is None else int(found)

    @property
    def best_score(self) -> float | None:
        found = self._model.attributes.get("best_score")
        return None if found is None else float(found)

    def importance(self) -> dict[str, Importance]:
        """Has every feature, in the order of the columns."""
        used = {use[0]: Importance(*use[1:]) for use in self._model.importance()}
        return {name: used.get(at, Importance()) for at, name in enumerate(self._column_names())}

    def get_score(self, importance_type: str = "weight") -> dict[str, float]:
        """One of XGBoost's kinds of importance, for the features that some split uses."""
        if importance_type not in _IMPORTANCES:
            raise InputError(f"`importance_type` must be one of {', '.join(_IMPORTANCES)}")
        score = _IMPORTANCES[importance_type]
        return {name: score(use) for name, use in self.importance().items() if use.splits > 0}

    def predict(
        self, data: Any, output: Output = "value", *, comm: "Intracomm | None" = None, **params: Any
    ) -> NDArray[Any]:
        """Returns a value for each row, or a row of them. A class is its place among the classes.

        SHAP values have the axes row, output (if there are several) and feature, with the bias as a
        last feature. Interactions have that axis twice. `params` are those of `pando predict`, and
        `gpus`. With `comm` the call is collective, and each rank takes a GPU of its own.
        """
        if output not in _OUTPUTS:
            raise InputError(f"`output` must be one of {', '.join(_OUTPUTS)}, not {output!r}")
        if comm is None:
            session, table, words = _prepare(data, params, None)
        else:
            with on_all_ranks(comm):
                session, table, words = _prepare(data, params, comm)
        found = self._model.predict(session, table, _OUTPUTS.index(output), words)
        if output == "leaf":
            return found.astype(np.int32)
        if output == "features":
            return found
        if output == "class":
            return found[:, 0].astype(np.int64)
        if output in ("shap", "interactions"):
            outputs = (self.outputs,) if self.outputs > 1 else ()
            shares = (self.features + 1,) * (1 if output == "shap" else 2)
            return found.reshape(len(found), *outputs, *shares)
        return found[:, 0] if found.shape[1] == 1 else found

    def evaluate(
        self, data: Any, y: Any = None, *, comm: "Intracomm | None" = None, **params: Any
    ) -> dict[str, float]:
        """Returns each metric of `eval_metric`. With `comm`, it is over the rows of all ranks."""
        with on_all_ranks(comm):
            session, table, words = _prepare(as_table(data, y), params, comm)
        return self._model.evaluate(session, table, words)

    def explain(self, data: Any, **params: Any) -> "shap.Explanation":
        """The SHAP values of some rows, in the form that `shap.plots` draws."""
        import shap

        from pandoboost._frames import column_names

        values = np.moveaxis(self.predict(data, "shap", **params), -1, 1)
        cells = data if isinstance(data, np.ndarray) else None
        if hasattr(data, "columns"):
            names = column_names(list(getattr(data, "column_names", data.columns)))
            places = (
                [*map(names.index, self.feature_names)]
                if names and self.feature_names
                else slice(None)
            )
            cells = np.asarray(data)[:, places]
        return shap.Explanation(
            values[:, :-1],
            base_values=values[:, -1],
            data=cells,
            feature_names=self._column_names(),
            output_names=(self.classes or None) if self.outputs > 1 else None,
        )

    def _column_names(self) -> list[str]:
        return self.feature_names or [f"f{at}" for at in range(self.features)]

    def __repr__(self) -> str:
        return f"<Booster of {self.objective}, rounds={self.rounds}, features={self.features}>"

    def _repr_html_(self) -> str:
        curves = [(rows, *curve) for rows, found in self.history.items() for curve in found.items()]
        # The best round is found by its score, since the curves lack an initial model's rounds.
        deciding = curves[-1][2] if curves else []
        best = [at for at, value in enumerate(deciding, 1) if value == self.best_score]
        return self._model.card(curves, best[0] if best else 0)


def _prepare(
    data: Any, params: dict[str, Any], comm: "Intracomm | None"
) -> tuple[Session, _engine.Table, list[tuple[str, list[bytes]]]]:
    table: Table = as_table(data)
    if (margins := params.pop("base_margin", None)) is not None:
        table = replace(table, base_margin=margins)
    session = take_session(params, comm)
    return session, open_tables([table], params, comm)[0], encoded(params)
