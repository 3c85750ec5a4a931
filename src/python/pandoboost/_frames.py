"""Presents pandas frames, and NumPy arrays that are not plain numbers, as Arrow tables.

Columns of numbers are not copied.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pyarrow
from numpy.typing import NDArray

from pandoboost._arrays import NUMERIC_KINDS, readable, require_matrix

_NULLS_AS_TEXT = ("None", "nan", "<NA>", "NaT")


class _ColumnMaker:
    def __init__(self, rows: int) -> None:
        self.places = cache(
            lambda step: pyarrow.array(np.arange(rows)[:: np.sign(step)] * abs(step))
        )

    def of_numbers(self, values: NDArray[Any]) -> Any:
        """Arrow's arrays are contiguous, and pyarrow would copy a column of a row-major matrix.

        Such a column is given as a dictionary instead. That is all the memory from its first value
        to its last, and the indices, which the columns share, pick the column's own.
        """
        if not values.dtype.isnative or values.itemsize > 8 or not values.flags.aligned:
            values = readable(values)
        step, rest = divmod(values.strides[0], values.itemsize)
        if step in (0, 1) or rest or len(values) < 2 or values.dtype == bool:
            return pyarrow.array(values)
        span = (len(values) - 1) * abs(step) + 1
        lowest = values if step > 0 else values[::-1]
        memory = np.lib.stride_tricks.as_strided(
            lowest, (span,), (values.itemsize,), writeable=False
        )
        return pyarrow.DictionaryArray.from_arrays(self.places(step), memory, safe=False)

    def of(self, column: Any, name: object) -> Any:
        """`column` is a pandas Series or a NumPy array."""
        kind = column.dtype
        if isinstance(kind, np.dtype) and kind.kind == "c":
            raise ValueError("Complex data not supported")
        if isinstance(kind, np.dtype) and kind.kind in NUMERIC_KINDS and not np.ma.isMA(column):
            return self.of_numbers(column if isinstance(column, np.ndarray) else column.to_numpy())
        if kind.name == "category":
            codes = column.array.codes
            indices = pyarrow.array(codes, mask=codes < 0)
            return pyarrow.DictionaryArray.from_arrays(indices, _category_names(kind.categories))
        if kind.name.startswith("period"):
            column = column.dt.to_timestamp()
        if kind.name.startswith("Sparse"):
            return self.of(column.sparse.to_dense(), name)
        return as_arrow(column, f"the column {name!r}")


def _category_names(categories: Any) -> Any:
    """Categories are text to the engine, whatever type they have here."""
    is_float = categories.dtype.kind == "f"
    names = [
        int(name) if is_float and name.is_integer() else name
        for name in (categories.to_numpy() if is_float else categories)
    ]
    return pyarrow.array([str(name) for name in names], pyarrow.string())


def as_arrow(values: Any, what: str) -> Any:
    """NaN, None and pandas' NA all become nulls, and objects of one unknown type become text."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "ST":
        values = values.astype(str if values.dtype.kind == "S" else object)
    try:
        return pyarrow.array(values, from_pandas=True)
    except (pyarrow.ArrowException, OverflowError) as error:
        is_null = [str(value) in _NULLS_AS_TEXT for value in values]
        if len({type(value) for value, null in zip(values, is_null, strict=True) if not null}) == 1:
            return pyarrow.array([str(value) for value in values], mask=np.array(is_null))
        raise TypeError(
            f"{what} mixes types, but the cells of an argument must be all strings, all numbers or "
            f"all dates: {error}"
        ) from None


def column_names(names: list[Any]) -> list[str]:
    """Columns that are simply numbered in order have none."""
    if names == list(range(len(names))):
        return []
    return [str(name) or f"column_{at}" for at, name in enumerate(names)]


def _table(columns: Iterable[Any], names: list[Any], rows: int) -> Any:
    require_matrix((rows, len(names)))
    maker = _ColumnMaker(rows)
    arrays = [maker.of(column, name) for column, name in zip(columns, names, strict=True)]
    return pyarrow.table(arrays, names=column_names(names) or [""] * len(names))


def from_pandas(frame: Any) -> Any:
    return _table((column for _, column in frame.items()), list(frame.columns), len(frame))


def from_numpy(array: NDArray[Any]) -> Any:
    if array.dtype.names is not None and array.ndim == 1:
        return _table(
            (array[name] for name in array.dtype.names), list(array.dtype.names), len(array)
        )
    require_matrix(array.shape)
    return _table(array.T, list(range(array.shape[1])), len(array))


def as_codes(values: Any, what: str) -> tuple[NDArray[Any], list[str]]:
    """Returns a column's numbers and no names, or else its names and each row's place among them.

    A null is NaN among numbers, and has the place -1.
    """
    column = pyarrow.chunked_array([as_arrow(values, what)]).combine_chunks()
    kind = column.type
    if pyarrow.types.is_duration(kind):
        return column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"), []
    if (
        pyarrow.types.is_string(kind)
        or pyarrow.types.is_large_string(kind)
        or pyarrow.types.is_temporal(kind)
    ):
        coded = column.dictionary_encode()
        names = coded.dictionary.cast(pyarrow.string()).to_pylist()
        return coded.indices.fill_null(-1).to_numpy(), names
    if not pyarrow.types.is_integer(kind):
        try:
            column = column.cast(pyarrow.float64())
        except pyarrow.ArrowException:
            raise TypeError(f"{what} holds {kind}, and not numbers or text") from None
    return column.to_numpy(zero_copy_only=False), []
