"""Seeded sparse tables, in each format that keeps them sparse."""

import h5py
import numpy as np
from scipy import sparse

from harness import write
from tasks import TASKS, labels_for


def make_sparse(rows=1500, columns=400, cells=12, seed=0, holes=True):
    """Returns a matrix and a signal. Columns are indicators, counts or signed numbers."""
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(99)
    chances = fixed.permutation(1 / np.arange(3, columns + 3))
    places = rng.choice(columns, (rows, cells), p=chances / chances.sum())
    x = sparse.csr_matrix(
        (np.ones(places.size, "f4"), places.ravel(), cells * np.arange(rows + 1)), (rows, columns)
    )
    x = sparse.csr_matrix(x.multiply(rng.random((rows, 1)) < 0.95), dtype="f4")  # Empty rows.
    x.sum_duplicates()
    x.eliminate_zeros()
    kind = x.indices % 3
    numbers = np.round(rng.normal(0.3, 1, x.nnz), 2)
    x.data = np.select([kind == 0, kind == 1], [1, rng.poisson(2, x.nnz)], numbers).astype("f4")
    signal = x @ fixed.normal(0, 0.5, columns) + 0.2 * rng.standard_normal(rows)
    if holes:
        empty = (kind == 2) & (rng.random(x.nnz) < 0.2)
        signal += sparse.csr_matrix((empty, x.indices, x.indptr), x.shape) @ np.ones(columns)
        x.data[empty] = np.nan
    return x, (signal - signal.mean()) / signal.std()


def write_csr(path, x, y, **others):
    with h5py.File(path, "w") as file:
        group = file.create_group("X")
        group.attrs["shape"] = x.shape
        group.update({"data": x.data, "indices": x.indices, "indptr": x.indptr})
        file.update({"y": y, **others})
    return path


def write_libsvm(path, x, y):
    """Each row's cells are in falling order, and the last column is always among them."""
    with open(path, "w") as file:
        for row, label in zip(x, y, strict=True):
            cells = {x.shape[1] - 1: 0} | dict(zip(row.indices, row.data, strict=True))
            pairs = (f"{index}:{cells[index]:.9g}" for index in sorted(cells, reverse=True))
            print(f"{label:.9g}", *pairs, file=file)
    return path


def write_both(name, task="squared", **shape):
    """Writes NAME.h5 as sparse and NAME-dense.h5 as dense."""
    x, signal = make_sparse(**shape)
    rng = np.random.default_rng(1)
    y = labels_for(TASKS[task][0], signal, rng).astype("f4")
    others = {"weight": rng.integers(4, size=len(y))}
    if TASKS[task][0].startswith("rank"):
        others = {"qid": np.arange(len(y)) // 20}
    write_csr(f"{name}.h5", x, y, **others)
    with h5py.File(write(f"{name}-dense.h5", x.toarray(), y), "a") as file:
        file.update(others)
    return x, y
