"""Training, cross-validation and automatic training.

Each gives the result that the command line gives for the same rows and parameters, byte for byte.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pandoboost import _engine, _job
from pandoboost._booster import Booster, History, Path, as_history
from pandoboost._callbacks import AfterRound, Callback
from pandoboost._custom import Functions, take_functions
from pandoboost._errors import InputError
from pandoboost._params import decoded, encoded, merged, words_of
from pandoboost._session import Session, on_all_ranks, take_session
from pandoboost._tables import as_table, categories_like_dates, open_tables

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


@dataclass
class Call:
    """A training call's arguments, in the forms that the engine takes."""

    session: Session
    params: list[tuple[str, list[bytes]]]
    functions: Functions
    data: _engine.Table
    valid: _engine.Table | None


def prepare(params: dict[str, Any], data: Any, valid: Any, comm: "Intracomm | None") -> Call:
    """`valid` is None, a Table, a pair of features and labels, or features that have the labels."""
    params = merged(params)
    session = take_session(params, comm)
    session.trains = True
    functions = take_functions(params)
    tables = [as_table(data)]
    if isinstance(valid, list) and len(valid) == 1 and isinstance(valid[0], tuple):
        valid = valid[0]
    if valid is not None:
        tables.append(as_table(*valid) if isinstance(valid, tuple) else as_table(valid))
    if names := categories_like_dates(tables[0].X):
        params["categorical"] = [*words_of("categorical", params.get("categorical", [])), *names]
    opened = open_tables(tables, params, comm)
    if _job.current is not None:
        _job.current.add_defaults(params, comm)
    return Call(session, encoded(params), functions, opened[0], opened[1] if opened[1:] else None)


def as_engine_model(model: Any) -> _engine.Booster | None:
    """Takes a Booster or an estimator, pando's or XGBoost's, or the path of a model."""
    if model is None:
        return None
    if isinstance(model, str | os.PathLike):
        model = Booster.load(model)
    if hasattr(model, "get_booster"):
        model = model.get_booster()
    if hasattr(model, "save_raw"):
        model = Booster.from_json(model.save_raw("json"))
    if not isinstance(model, Booster):
        raise InputError(f"cannot go on from a {type(model).__name__}, which is not a model")
    return model._model


def run_training(
    call: Call,
    start: _engine.Booster | None,
    after_round: AfterRound,
    labels_are_classes: bool = False,
) -> Booster:
    on_round = after_round if after_round.has_work else None
    with call.session.holding_back_ctrl_c(), closing(after_round):
        tables = call.data, call.valid
        return Booster(
            _engine.train(
                call.session,
                call.params,
                *tables,
                start,
                call.functions,
                on_round,
                labels_are_classes,
            )
        )


def train(
    params: Mapping[str, Any],
    data: Any,
    y: Any = None,
    *,
    valid: Any = None,
    init_model: Booster | Path | None = None,
    callbacks: Sequence[Callback] = (),
    verbose: bool | int | None = None,
    comm: "Intracomm | None" = None,
    **more: Any,
) -> Booster:
    """Trains a model, as `pando train` does.

    `params` and `more` are the command line's options, under any of their spellings, and `gpus`.
    `data` is a Table, or the features that go with the labels `y`. `valid` is a Table or such a
    pair. A callback is given each Round, and returns True to make it the last. `verbose` is True
    for a progress bar, or a number for a line every so many rounds.

    With `comm`, every rank makes this call with its own rows, and gets the model of all of them.
    """
    with on_all_ranks(comm):
        call = prepare(merged(params, more), as_table(data, y), valid, comm)
        start = as_engine_model(init_model)
        after_round = AfterRound(callbacks, verbose if call.session.is_first else False)
    return run_training(call, start, after_round)


@dataclass(frozen=True)
class CvCandidate:
    params: dict[str, Any]  # Its values of the parameters in `grid`.
    scores: list[float]  # One for each fold.
    mean: float
    deviation: float
    rounds: int  # With early stopping, the mean of the folds' best rounds.


@dataclass(frozen=True)
class CvResult:
    metric: str  # The one that the scores are of.
    candidates: list[CvCandidate]  # Best first. There is one if there is no `grid`.
    best_params: dict[str, Any]  # For `train` to fit the best candidate on all rows.
    history: History = field(repr=False)  # Of the best, as the mean over the folds.


def cv(
    params: Mapping[str, Any],
    data: Any,
    y: Any = None,
    *,
    verbose: bool = False,
    comm: "Intracomm | None" = None,
    **more: Any,
) -> CvResult:
    """Cross-validates, as `pando tune` does.

    It takes `folds`, `trials` and `grid`, such as {"max_depth": [4, 6]}, besides the parameters of
    `train`. With `verbose`, it prints its log.
    """
    with on_all_ranks(comm):
        given = merged(params, more)
        call = prepare(given, as_table(data, y), None, comm)
        call.session.prints_log = verbose
    with call.session.holding_back_ctrl_c():
        metric, found, curves, best = _engine.cv(
            call.session, call.params, call.data, call.functions
        )
    candidates = [
        CvCandidate({name: decoded(word) for name, word in each[0].items()}, *each[1:])
        for each in found
    ]
    # What the engine did not change keeps the form in which it was given, and functions stay.
    sent = dict(call.params)
    best_params = {name: value for name, value in given.items() if name not in sent}
    for name, text in best:
        if b",".join(sent.get(name, [])).decode(errors="replace") != text:
            best_params[name] = decoded(text)
        elif name in given:
            best_params[name] = given[name]
    return CvResult(metric, candidates, best_params, as_history(curves))


@dataclass(frozen=True)
class AutoResult:
    model: Booster
    metric: str
    estimate: float  # Of the metric on new rows.
    standard_error: float
    constant: float  # The metric of the best prediction that ignores the features.
    beats_constant: bool
    trials: int  # As parameters in place of `budget`, these two repeat the search exactly.
    rounds: int
    test: dict[str, float]  # On the rows that were set aside, if any were.


def auto(
    data: Any,
    y: Any = None,
    *,
    test: Any = None,
    verbose: bool = False,
    comm: "Intracomm | None" = None,
    **params: Any,
) -> AutoResult:
    """Finds the task, searches several settings and blends the best, as `pando auto` does.

    It takes `budget`, such as "10m", or `trials`, besides the parameters of `train`. The rows of
    `test` are only scored. With `verbose`, it prints its log.
    """
    with on_all_ranks(comm):
        call = prepare(params, as_table(data, y), test, comm)
        call.session.prints_log = verbose
        if call.functions != Functions():
            raise InputError("auto blends by pando's own losses, so it takes no function; use cv")
    with call.session.holding_back_ctrl_c():
        found = _engine.auto(call.session, call.params, call.data, call.valid)
    return AutoResult(Booster(found[0]), *found[1:])
