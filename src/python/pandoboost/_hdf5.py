"""Opens an HDF5 file that has a plain matrix, through h5py, since the package links no HDF5."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from pandoboost._errors import InputError

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_USUAL_DATASETS = {"y": "/y", "sample_weight": "/weight", "qid": "/qid"}


def is_hdf5(path: bytes) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def _own_rows(rows: int, queries: Any, comm: "Intracomm | None") -> range:
    """An equal share, with each end moved on to where a query starts."""
    rank, ranks = (0, 1) if comm is None else (comm.rank, comm.size)
    ends = np.array([rows * rank // ranks, rows * (rank + 1) // ranks])
    if queries is not None and ranks > 1:
        ids = queries[()]
        starts = np.r_[0, 1 + np.flatnonzero(ids[1:] != ids[:-1]), rows]
        ends = starts[np.searchsorted(starts, ends)]
    return range(*ends)


def open_matrix(
    paths: list[bytes], beside: dict[str, Any], ranks_queries: bool, comm: "Intracomm | None"
) -> tuple[Any, range]:
    """Returns the dataset /X, and this rank's rows of it.

    In `beside`, it replaces each name of a dataset by this rank's part of its values.
    """
    name = os.fsdecode(paths[0])
    try:
        import h5py
    except ImportError:
        raise InputError(f"{name} is HDF5, which needs h5py: run `pip install h5py`") from None
    file = h5py.File(paths[0], "r")
    matrix = file.get("/X")
    if (
        len(paths) > 1
        or "pando_data_format" in file.attrs
        or not isinstance(matrix, h5py.Dataset)
        or matrix.ndim != 2
    ):
        raise InputError(
            f"{name} is not one HDF5 file with a plain matrix /X, which is all that Python reads; "
            "pass the file that it was converted from, or h5py's datasets, or use the command line"
        )
    for argument, usual in _USUAL_DATASETS.items():
        if beside[argument] is None and usual in file and (ranks_queries or argument != "qid"):
            beside[argument] = usual
    datasets = {
        argument: file.get(path) for argument, path in beside.items() if isinstance(path, str)
    }
    for argument, dataset in datasets.items():
        if not isinstance(dataset, h5py.Dataset) or dataset.shape[:1] != matrix.shape[:1]:
            raise InputError(f"{name} has no dataset {beside[argument]!r} with as many rows as /X")
    rows = _own_rows(len(matrix), datasets.get("qid"), comm)
    beside.update(
        {argument: values[rows.start : rows.stop] for argument, values in datasets.items()}
    )
    return matrix, rows
