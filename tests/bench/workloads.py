"""Write one of the benchmark workloads as HDF5: /X (rows x features, float32) and /y.

For a sparse workload, /X is a group of compressed sparse rows.

    workloads.py NAME ROWS OUT.h5 [--seed N]

The data is synthetic, with the shape and difficulty of a public benchmark. The rule that
makes the labels is fixed, and --seed draws other rows, so a second seed is a test set.
"""

import argparse
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np

Block = tuple[np.ndarray, np.ndarray]
BLOCK_CELLS = 1 << 24


def signal(x: np.ndarray, terms: int, rule: int) -> np.ndarray:
    """A sum of main effects and pairwise interactions, of roughly unit variance."""
    fixed = np.random.default_rng(rule)
    total = np.zeros(len(x), np.float32)
    for _ in range(terms):
        a, b, c = (x[:, j] for j in fixed.integers(x.shape[1], size=3))
        u, v, w = fixed.normal(size=3).astype(np.float32)
        total += u * np.tanh(a) + v * np.sin(2 * b) * (c > 0) + w * np.tanh(a * b)
    return total / np.float32(np.sqrt(terms))


def coin(rng: np.random.Generator, logit: np.ndarray) -> np.ndarray:
    return np.asarray(rng.random(len(logit)) < 1 / (1 + np.exp(-logit)))


def higgs(rng: np.random.Generator, rows: int) -> Block:
    """Like HIGGS: 28 columns, half of them skewed, four with three values; binary."""
    x = rng.standard_normal((rows, 28), np.float32)
    x[:, 8:21:4] = np.digitize(x[:, 8:21:4], [0.0, 0.7])
    y = coin(rng, 1.6 * signal(x, 24, rule=1))
    x[:, 1::2] = np.exp(x[:, 1::2] / 2)
    return x, y


def tall(rng: np.random.Generator, rows: int) -> Block:
    """100 uniform columns; binary."""
    x = rng.random((rows, 100), np.float32)
    return x, coin(rng, 1.6 * signal(4 * x - 2, 40, rule=2))


def wide(rng: np.random.Generator, rows: int) -> Block:
    """Like Epsilon: 2,000 dense columns; binary."""
    x = rng.standard_normal((rows, 2000), np.float32)
    return x, coin(rng, 3 * signal(x, 150, rule=3))


def holes(rng: np.random.Generator, rows: int) -> Block:
    """Like Bosch: 968 columns, 81% missing; about 1% positives."""
    x = rng.standard_normal((rows, 968), np.float32)
    missing = np.repeat(rng.random((rows, 121)) < 0.81, 8, axis=1)
    x[missing] = 0
    y = coin(rng, 4 * signal(x, 60, rule=4) - 6)
    x[missing] = np.nan
    return x, y


def classes(rng: np.random.Generator, rows: int) -> Block:
    """Like Covertype: 10 continuous and 44 indicator columns; 7 classes."""
    x = rng.standard_normal((rows, 54), np.float32)
    x[:, 10:] = x[:, 10:] > 1
    scores = np.stack([signal(x, 16, rule=10 + k) for k in range(7)], axis=1)
    return x, np.argmax(3 * scores + rng.gumbel(size=scores.shape), axis=1)


def claims(rng: np.random.Generator, rows: int) -> Block:
    """Like insurance losses: 40 columns; a regression target with a very heavy tail."""
    x = rng.standard_normal((rows, 40), np.float32)
    return x, np.exp(signal(x, 20, rule=5) + 1.5 * rng.standard_normal(rows))


def small(rng: np.random.Generator, rows: int) -> Block:
    """30 normal columns; binary. With few rows, it shows the fixed costs of a round."""
    x = rng.standard_normal((rows, 30), np.float32)
    return x, coin(rng, 1.6 * signal(x, 30, rule=6))


WORKLOADS: dict[str, Callable[[np.random.Generator, int], Block]] = {
    f.__name__: f for f in (higgs, tall, wide, holes, classes, claims, small)
}

# The sparse workloads, and how many columns each has.
CLICK_COLUMNS = {"clicks": 100_000, "clicks-wide": 1_000_000}
CLICK_FIELDS = 40


def clicks(rng: np.random.Generator, rows: int, columns: int) -> Block:
    """Like a click log: 40 fields, each one-hot over its share of the columns; binary.

    A field's values follow Zipf's law, and lie in its columns in a random order. The result has
    the column of each field for each row, in place of a matrix.
    """
    fixed = np.random.default_rng(7)
    values = columns // CLICK_FIELDS
    ends = np.cumsum(1 / np.arange(1, values + 1))
    places = np.empty((rows, CLICK_FIELDS), np.int32)
    effects = np.empty((rows, CLICK_FIELDS), np.float32)
    for field in range(CLICK_FIELDS):
        drawn = np.searchsorted(ends, rng.random(rows) * ends[-1])
        places[:, field] = field * values + fixed.permutation(values)[drawn]
        effects[:, field] = fixed.standard_normal(values)[drawn]
    return places, coin(rng, 2 * signal(effects, 30, rule=7) - 1.5)


def write_clicks(rows: int, columns: int, path: str, seed: int) -> None:
    places, labels = clicks(np.random.default_rng(seed), rows, columns)
    with h5py.File(path, "w") as out:
        x = out.create_group("X")
        x.attrs["shape"] = (rows, columns)
        x["data"] = np.ones(places.size, np.float32)
        x["indices"] = places.ravel()
        x["indptr"] = np.arange(rows + 1) * CLICK_FIELDS
        out["y"] = labels.astype(np.float32)


def write(name: str, rows: int, path: str, seed: int) -> None:
    if name in CLICK_COLUMNS:
        return write_clicks(rows, CLICK_COLUMNS[name], path, seed)
    make, rng = WORKLOADS[name], np.random.default_rng(seed)
    features = make(rng, 1)[0].shape[1]
    step = BLOCK_CELLS // features
    with h5py.File(path, "w") as out:
        x = out.create_dataset("X", (rows, features), np.float32)
        y = out.create_dataset("y", (rows,), np.float32)
        for start in range(0, rows, step):
            stop = min(rows, start + step)
            block, labels = make(rng, stop - start)
            x[start:stop], y[start:stop] = block, labels.astype(np.float32)


def write_in_parallel(name: str, rows: int, path: str, seed: int) -> None:
    """Draws other rows than `write` does, under the same rule.

    Each block has a generator of its own, so the file is the same on any number of cores.
    """
    make = WORKLOADS[name]
    features = make(np.random.default_rng(seed), 1)[0].shape[1]
    step = BLOCK_CELLS // 4 // features
    starts = range(0, rows, step)

    def draw(start: int) -> Block:
        return make(np.random.default_rng([seed, 1 + start]), min(step, rows - start))

    with h5py.File(path, "w") as out, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        x = out.create_dataset("X", (rows, features), np.float32)
        y = out.create_dataset("y", (rows,), np.float32)
        for start, (block, labels) in zip(starts, threads.map(draw, starts), strict=True):
            stop = start + len(block)
            x[start:stop], y[start:stop] = block, labels.astype(np.float32)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=[*WORKLOADS, *CLICK_COLUMNS])
    parser.add_argument("rows", type=int)
    parser.add_argument("out")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    write(args.name, args.rows, args.out, args.seed)
