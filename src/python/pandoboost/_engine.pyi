# What the extension module has. It is built from the C++ files in the folder above.
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pandoboost._custom import Functions
from pandoboost._session import Session

_Array: TypeAlias = NDArray[Any]
_Words: TypeAlias = list[tuple[str, list[bytes]]]
_Curves: TypeAlias = list[tuple[str, str, list[float]]]

version: str

class Table:
    rows: int
    is_files: bool
    by_rows: bool
    @staticmethod
    def dense(values: _Array, by_rows: bool, /) -> Table: ...
    @staticmethod
    def csr(
        values: _Array, indices: _Array, starts: _Array, rows: int, columns: int, /
    ) -> Table: ...
    @staticmethod
    def blocks(read: Callable[[int, int], _Array], rows: int, columns: int, /) -> Table: ...
    @staticmethod
    def arrow(stream: object, /) -> Table: ...
    @staticmethod
    def files(paths: list[bytes], /) -> Table: ...
    def with_label(self, labels: _Array, /) -> Table: ...
    def with_classes(self, codes: _Array, names: list[str], /) -> Table: ...
    def with_weight(self, weights: _Array, /) -> Table: ...
    def with_base_margin(self, margins: _Array, /) -> Table: ...
    def with_queries(self, ids: _Array, names: list[str], /) -> Table: ...
    def with_groups(self, ids: _Array, names: list[str], /) -> Table: ...
    def with_feature_names(self, names: list[str], /) -> Table: ...

class Booster:
    attributes: dict[str, str]
    missing: list[str]
    derives_features: bool
    objective: str
    features: int
    outputs: int
    rounds: int
    feature_names: list[str]
    classes: list[str]
    @staticmethod
    def load(path: bytes, /) -> Booster: ...
    @staticmethod
    def from_json(text: bytes, /) -> Booster: ...
    def save(self, path: bytes, /) -> None: ...
    def to_json(self) -> bytes: ...
    def predict(
        self, session: Session, table: Table, output: int, params: _Words, /
    ) -> NDArray[np.float32]: ...
    def evaluate(self, session: Session, table: Table, params: _Words, /) -> dict[str, float]: ...
    def importance(self) -> list[tuple[int, int, float, float]]: ...
    def history(self) -> _Curves: ...
    def card(self, history: _Curves, best_round: int, /) -> str: ...

def number_parameter(key: str, /) -> str: ...
def train(
    session: Session,
    params: _Words,
    data: Table,
    valid: Table | None,
    init_model: Booster | None,
    custom: Functions,
    on_round: Callable[[int, int, list[tuple[str, str, float]]], bool] | None,
    labels_are_classes: bool,
    /,
) -> Booster: ...
def cv(
    session: Session, params: _Words, data: Table, custom: Functions, /
) -> tuple[
    str, list[tuple[dict[str, str], list[float], float, float, int]], _Curves, list[tuple[str, str]]
]: ...
def auto(
    session: Session, params: _Words, data: Table, test: Table | None, /
) -> tuple[Booster, str, float, float, float, bool, int, int, dict[str, float]]: ...
