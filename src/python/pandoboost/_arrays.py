"""Hands arrays of numbers to the engine, wherever they lie and however they are laid out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pandoboost import _engine
from pandoboost._errors import InputError

_ENGINE_TYPES = frozenset(map(np.dtype, ("f4", "f8", "i4", "i8", "u1")))
_DLPACK_CPU = 1
NUMERIC_KINDS = "biuf"


def is_on_gpu(array: Any) -> bool:
    """Arrow's arrays have DLPack's methods too, but those refuse text and nulls."""
    offers_dlpack = hasattr(array, "__dlpack_device__") and not hasattr(array, "__arrow_c_array__")
    return offers_dlpack and array.__dlpack_device__()[0] != _DLPACK_CPU


def on_host(array: Any) -> NDArray[Any]:
    if is_on_gpu(array):
        return np.from_dlpack(array, device="cpu")
    has_only_dlpack = hasattr(array, "__dlpack__") and not hasattr(array, "__array__")
    return np.from_dlpack(array) if has_only_dlpack else np.asanyarray(array)


def readable(array: NDArray[Any], by_rows: bool = True) -> NDArray[Any]:
    """The array itself if the engine can read it, and otherwise a copy that has the same values."""
    kind = array.dtype.newbyteorder("=")
    if kind not in _ENGINE_TYPES:
        holds = (wider for wider in ("u1", "i4", "i8", "f4") if np.can_cast(kind, wider))
        kind = np.dtype(next(holds, "f8"))
    return np.require(array, kind, ["C" if by_rows else "F", "ALIGNED", "ENSUREARRAY"])


def require_matrix(shape: tuple[int, ...]) -> None:
    """The wording is scikit-learn's, which its users know."""
    if len(shape) != 2:
        raise InputError(
            f"Expected a 2D array of rows by features, but the shape is {shape}. Reshape your "
            "data, as X.reshape(1, -1) does for one row and X.reshape(-1, 1) for one feature."
        )
    if shape[1] == 0:
        raise InputError(f"Found 0 feature(s) (shape={shape}) while a minimum of 1 is required.")


def matrix_table(matrix: Any, rows: range | None = None) -> _engine.Table:
    """For anything that has a shape and gives numbers for a slice of its rows.

    What the engine cannot point into, it fetches a few megabytes at a time.
    """
    shape = tuple(matrix.shape)
    require_matrix(shape)
    if rows is None and isinstance(matrix, np.ndarray) and matrix.dtype in _ENGINE_TYPES:
        flags = matrix.flags
        if flags.aligned and (flags.c_contiguous or flags.f_contiguous):
            return _engine.Table.dense(matrix, flags.c_contiguous)
    own = range(shape[0]) if rows is None else rows

    def read(first: int, end: int) -> NDArray[Any]:
        block = on_host(matrix[own.start + first : own.start + end])
        if block.dtype.kind not in NUMERIC_KINDS:
            raise TypeError(f"it holds {block.dtype}, and not real numbers")
        return readable(block)

    return _engine.Table.blocks(read, len(own), shape[1])


def sparse_table(matrix: Any) -> _engine.Table:
    require_matrix(matrix.shape)
    if matrix.dtype.kind not in NUMERIC_KINDS:
        raise InputError("Complex data not supported")
    rows = matrix.tocsr()
    parts = (readable(rows.data), readable(rows.indices), readable(rows.indptr))
    return _engine.Table.csr(*parts, *rows.shape)
