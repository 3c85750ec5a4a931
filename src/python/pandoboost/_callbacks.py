"""What happens after each round: the user's callbacks, and the progress bar."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pandoboost._errors import InputError


@dataclass(frozen=True)
class Round:
    """What a callback is given. The metrics are by set, "train" or "valid", and then by name."""

    number: int  # From 1.
    planned: int  # How many rounds there will be, unless the fit stops early.
    metrics: dict[str, dict[str, float]]


Callback = Callable[[Round], bool | None]


def is_watched() -> bool:
    """Whether a person sees standard error, in a terminal or a notebook."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class AfterRound:
    """The engine calls this after each round, and goes on if it returns True.

    `verbose` is True for a bar, a number for a line every so many rounds, or False. With None there
    is a bar if it is watched, once the fit has taken a second.
    """

    def __init__(self, callbacks: Sequence[Callback], verbose: bool | int | None) -> None:
        for callback in callbacks:
            if not callable(callback):
                raise InputError(
                    f"a callback is a function of a Round, and {type(callback).__name__} is not "
                    "one; to stop early, give `early_stopping_rounds`"
                )
        self.callbacks = list(callbacks)
        self.shows_bar = verbose is True or (verbose is None and is_watched())
        self.delay = 1 if verbose is None else 0
        self.line_every = 0 if isinstance(verbose, bool) else verbose or 0
        self.bar: Any = None

    @property
    def has_work(self) -> bool:
        return bool(self.callbacks or self.shows_bar or self.line_every)

    def __call__(self, number: int, planned: int, values: list[tuple[str, str, float]]) -> bool:
        text = "  ".join(f"{rows}-{metric} {value:.6g}" for rows, metric, value in values)
        if self.shows_bar:
            self._advance_bar(number, planned, text)
        if self.line_every and (number % self.line_every == 0 or number in (1, planned)):
            print(f"round {number} of {planned}: {text}", file=sys.stderr)
        ended = Round(number, planned, {})
        for rows, metric, value in values:
            ended.metrics.setdefault(rows, {})[metric] = value
        verdicts = [callback(ended) for callback in self.callbacks]
        return not any(isinstance(verdict, bool | np.bool_) and verdict for verdict in verdicts)

    def _advance_bar(self, number: int, planned: int, text: str) -> None:
        if self.bar is None:
            from tqdm.auto import tqdm

            self.bar = tqdm(total=planned, initial=number - 1, unit="round", delay=self.delay)
        self.bar.set_postfix_str(text, refresh=False)
        self.bar.update()

    def close(self) -> None:
        if self.bar is not None:
            self.bar.total = self.bar.n  # A notebook would show a fit that stopped early as failed.
            self.bar.close()
