"""Turns whatever holds the user's rows into a table of the engine's."""

import os
import sys
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pandoboost import _arrays, _engine, _hdf5
from pandoboost._errors import InputError

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

# The parameter that names a column of a frame or a file, for each member of a table.
_COLUMN_PARAMETERS = {
    "y": "label",
    "sample_weight": "weight",
    "base_margin": "base_margin",
    "qid": "qid",
    "groups": "fold_group",
}


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Rows to train on or to score, with what goes with them. Nothing is read until it is used.

    `X` is an array, a frame, a sparse matrix, a path or a list of paths. Each of the next five is
    an array with a value for each row, or the name of one of the columns of `X`. The rows of a
    query lie together, and rows of the same group stay in one fold.
    """

    X: Any
    y: Any = None
    _: KW_ONLY
    sample_weight: Any = None
    base_margin: Any = None
    qid: Any = None
    groups: Any = None
    feature_names: Sequence[str] | None = None  # For an array, which has none of its own.


def as_table(data: Any, y: Any = None) -> Table:
    """`data` is a Table, or the features."""
    if not isinstance(data, Table):
        return Table(data, y)
    if y is not None:
        raise InputError("a Table has its own labels, so leave `y` out")
    return data


def paths_in(data: Any) -> list[bytes]:
    """It is empty unless the data is one or more paths."""
    items = data if isinstance(data, list | tuple) else [data]
    are_paths = all(isinstance(item, str | os.PathLike) for item in items)
    return [os.fsencode(os.path.expanduser(item)) for item in items] if are_paths else []


def is_pandas_frame(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def categories_like_dates(data: Any) -> list[str]:
    """The columns of pandas' type `category` that the engine might otherwise take for dates."""
    kinds = data.dtypes.items() if is_pandas_frame(data) else ()
    return [
        str(name)
        for name, kind in kinds
        if kind.name == "category"
        and kind.categories.dtype.kind in "OM"
        and any(str(category)[:1].isdigit() for category in kind.categories)
    ]


def _is_sliceable_matrix(data: Any) -> bool:
    """Whether it is numbers that lie elsewhere, as h5py's and Zarr's do."""
    kind = getattr(data, "dtype", None)
    return (
        isinstance(kind, np.dtype)
        and kind.kind in _arrays.NUMERIC_KINDS
        and hasattr(data, "__getitem__")
    )


def _features_of(data: Any) -> _engine.Table:
    if type(data) is np.ndarray and data.dtype.kind in _arrays.NUMERIC_KINDS:
        return _arrays.matrix_table(data)
    if hasattr(data, "tocsr"):
        return _arrays.sparse_table(data)
    if is_pandas_frame(data):
        from pandoboost import _frames

        return _engine.Table.arrow(_frames.from_pandas(data).__arrow_c_stream__())
    if hasattr(data, "__arrow_c_stream__") and len(getattr(data, "shape", "2D")) == 2:
        return _engine.Table.arrow(data.__arrow_c_stream__())
    if not isinstance(data, np.ndarray) and (_arrays.is_on_gpu(data) or _is_sliceable_matrix(data)):
        return _arrays.matrix_table(data)
    array = _arrays.on_host(data)
    if array.shape == () and array.dtype == object:
        advice = "; call its collect() first" if hasattr(data, "collect") else ""
        raise InputError(
            f"`X` cannot be a {type(data).__name__}, only an array, a frame or a path{advice}"
        )
    if array.dtype.kind in _arrays.NUMERIC_KINDS and not np.ma.isMA(array):
        return _arrays.matrix_table(np.asarray(array))
    if isinstance(data, list | tuple):
        array = np.array(data, object)  # NumPy would make text of the numbers beside any text.
    from pandoboost import _frames

    return _engine.Table.arrow(_frames.from_numpy(array).__arrow_c_stream__())


def engine_name(text: str) -> str:
    """Text as the engine reads it from a column of a file or a frame."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip(" \t")


def _column_of(values: Any, argument: str, table: _engine.Table) -> tuple[NDArray[Any], list[str]]:
    """Returns numbers and no names, or else the places of text among its names."""
    array = _arrays.on_host(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    most_axes = 2 if argument in ("y", "base_margin") else 1
    if not 1 <= array.ndim <= most_axes or len(array) != table.rows:
        raise InputError(
            f"`{argument}` has the shape {array.shape}, but there are {table.rows:,} rows"
        )
    names: list[str] = []
    if array.dtype.kind not in _arrays.NUMERIC_KINDS or np.ma.isMA(array):
        from pandoboost import _frames

        numbers, names = _frames.as_codes(array.ravel(), f"`{argument}`")
        array = numbers.reshape(array.shape)
    if names and (array.ndim > 1 or argument in ("sample_weight", "base_margin")):
        raise InputError(f"`{argument}` must be numbers, but has the text {names[0]!r}")
    return _arrays.readable(array, table.by_rows), [engine_name(name) for name in names]


def _with_column(table: _engine.Table, argument: str, values: Any) -> _engine.Table:
    if table.is_files:
        raise InputError(f"the rows are in files, so `{argument}` must be the name of a column")
    numbers, names = _column_of(values, argument, table)
    match argument:
        case "y":
            return table.with_classes(numbers, names) if names else table.with_label(numbers)
        case "sample_weight":
            return table.with_weight(numbers)
        case "base_margin":
            return table.with_base_margin(numbers)
        case "qid":
            return table.with_queries(numbers, names)
        case _:
            return table.with_groups(numbers, names)


def _open_table(table: Table, params: dict[str, Any], comm: "Intracomm | None") -> _engine.Table:
    beside = {argument: getattr(table, argument) for argument in _COLUMN_PARAMETERS}
    paths = [] if type(table.X) is np.ndarray else paths_in(table.X)
    if paths and _hdf5.is_hdf5(paths[0]):
        ranks = str(params.get("objective")).startswith("rank:")
        opened = _arrays.matrix_table(*_hdf5.open_matrix(paths, beside, ranks, comm))
    else:
        opened = _engine.Table.files(paths) if paths else _features_of(table.X)
    if table.feature_names is not None:
        opened = opened.with_feature_names([str(name) for name in table.feature_names])
    for argument, values in beside.items():
        if values is None:
            continue
        if not isinstance(values, str):
            opened = _with_column(opened, argument, values)
        elif params.setdefault(_COLUMN_PARAMETERS[argument], values) != values:
            raise InputError(
                f"`{argument}` is {values!r}, but all tables must name the same column"
            )
    return opened


def open_tables(
    tables: list[Table], params: dict[str, Any], comm: "Intracomm | None"
) -> list[_engine.Table]:
    """A parameter such as `label` stands for the member of Table that has the same job.

    Afterwards `params` has those names of columns that the engine is to look up itself.
    """
    for argument, parameter in _COLUMN_PARAMETERS.items():
        given = params.get(parameter)
        if isinstance(given, str) and all(getattr(table, argument) is None for table in tables):
            member = {argument: params.pop(parameter)}
            tables = [replace(table, **member) for table in tables]
    return [_open_table(table, params, comm) for table in tables]
