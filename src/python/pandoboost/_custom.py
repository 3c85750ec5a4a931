"""The user's own objective and metrics, which take the arguments that XGBoost's estimators give."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pandoboost._errors import InputError, PandoWarning

Floats = NDArray[np.float32]


def _name_of(function: Callable[..., Any]) -> str:
    function = getattr(function, "func", function)  # functools.partial has no name of its own.
    return getattr(function, "__name__", type(function).__name__)


def _takes_weights(function: Callable[..., Any]) -> bool:
    return "sample_weight" in inspect.signature(function).parameters


def _by_rows(values: Floats, rows: int) -> Floats:
    return values if len(values) == rows else values.reshape(rows, -1)


@dataclass(frozen=True)
class Metric:
    """A function(y_true, y_pred) that returns a number, for `eval_metric`.

    A bare function may be given too, and lower is then better. If the rows have weights, it is
    given them as `sample_weight`. Classes arrive as their numbers, and predictions as
    probabilities.
    """

    function: Callable[..., float]
    higher_is_better: bool = False
    name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or _name_of(self.function))
        object.__setattr__(self, "higher_is_better", bool(self.higher_is_better))

    def value(self, rows: int, predictions: Floats, labels: Floats, weights: Floats) -> float:
        """The engine calls this."""
        if len(weights) > 0 and not _takes_weights(self.function):
            raise InputError(f"the rows have weights, so {self.name} must take `sample_weight`")
        more = {"sample_weight": weights} if len(weights) > 0 else {}
        return float(self.function(_by_rows(labels, rows), _by_rows(predictions, rows), **more))


class Objective:
    """A function(y_true, margins) that returns the gradients and the hessians.

    They are multiplied by the rows' weights, unless the function takes those as `sample_weight`.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name = _name_of(function)
        self.takes_weights = _takes_weights(function)

    def derive(self, rows: int, scores: Floats, labels: Floats, weights: Floats) -> list[Floats]:
        """The engine calls this."""
        margins = _by_rows(scores, rows)
        more = (
            {"sample_weight": weights if len(weights) > 0 else None} if self.takes_weights else {}
        )
        results = self.function(_by_rows(labels, rows), margins, **more)
        if not isinstance(results, tuple | list) or len(results) != 2:
            raise InputError(f"{self.name} must return two arrays: the gradients and the hessians")
        pair = [np.ascontiguousarray(values, np.float32) for values in results]
        for values in pair:
            if values.shape != margins.shape:
                raise InputError(
                    f"{self.name} returned the shape {values.shape}, "
                    f"but was given margins of {margins.shape}"
                )
        if len(weights) == 0 or self.takes_weights:
            return pair
        return [values.reshape(rows, -1) * weights[:, None] for values in pair]


@dataclass
class Functions:
    objective: Objective | None = None
    metrics: list[Metric] = field(default_factory=list)


def take_functions(params: dict[str, Any]) -> Functions:
    """Moves the functions out of `params`.

    An objective is given as `objective` itself, or as `obj` beside an `objective` that has its
    link.
    """
    functions = Functions()
    if callable(params.get("objective")):
        params["obj"] = params.pop("objective")
    if (objective := params.pop("obj", None)) is not None:
        functions.objective = Objective(objective)
    given = params.get("eval_metric")
    names = []
    for metric in given if isinstance(given, list | tuple) else [given]:
        if isinstance(metric, Metric) or callable(metric):
            own = metric if isinstance(metric, Metric) else Metric(metric)
            if (
                own is not metric
                and own.name.endswith("_score")
                and params.get("early_stopping_rounds")
            ):
                message = f"{own.name} will be minimised; if higher is better, say so with a Metric"
                warnings.warn(message, PandoWarning, stacklevel=2)
            # Lambdas all have one name, as do the partial forms of a function.
            if any(other.name == own.name for other in functions.metrics):
                own = replace(own, name=f"{own.name}_{len(functions.metrics) + 1}")
            functions.metrics.append(own)
        else:
            names.append(metric)
    if functions.metrics:
        params["eval_metric"] = names or None
    return functions
