"""Gradient-boosted trees, with the same model on a laptop, on several GPUs and under MPI.

docs/python.md is the manual.
"""

from typing import TYPE_CHECKING, Any

from pandoboost._booster import Booster, Importance
from pandoboost._callbacks import Round
from pandoboost._custom import Metric
from pandoboost._engine import version as __version__
from pandoboost._errors import Error, InputError, PandoWarning, ResourceError, Stopped
from pandoboost._tables import Table
from pandoboost._training import AutoResult, CvCandidate, CvResult, auto, cv, train

if TYPE_CHECKING:
    from pandoboost._estimators import PandoClassifier, PandoRanker, PandoRegressor

__all__ = [
    "AutoResult",
    "Booster",
    "CvCandidate",
    "CvResult",
    "Error",
    "Importance",
    "InputError",
    "Metric",
    "PandoClassifier",
    "PandoRanker",
    "PandoRegressor",
    "PandoWarning",
    "ResourceError",
    "Round",
    "Stopped",
    "Table",
    "__version__",
    "auto",
    "cv",
    "train",
]


def __getattr__(name: str) -> Any:
    """Imports the estimators when they are first used, since scikit-learn is slow to import."""
    if name not in __all__:
        raise AttributeError(f"module 'pandoboost' has no attribute {name!r}")
    from pandoboost import _estimators

    return getattr(_estimators, name)


def __dir__() -> list[str]:
    return __all__
