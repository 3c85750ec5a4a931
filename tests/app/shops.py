"""A table whose label depends on a category with many values, for statistics and for auto."""

import numpy as np
import pandas as pd


def make_shops(rows=900, shops=60, seed=0, label="number"):
    """`label` is "number", "binary" or "classes". The column `noise` has no effect."""
    rng = np.random.default_rng(seed)
    shop, kind = rng.integers(shops, size=rows), rng.integers(3, size=rows)
    size = np.round(rng.standard_normal(rows), 3)
    effects = np.random.default_rng(99).standard_normal(shops)
    signal = effects[shop] + 0.7 * size + 0.5 * kind + 0.5 * rng.standard_normal(rows)
    labels = {
        "number": np.round(signal, 3),
        "binary": np.where(signal > 0.5, "yes", "no"),
        "classes": np.array(["a", "b", "c"])[np.digitize(signal, [0, 1])],
    }
    return pd.DataFrame(
        {
            "shop": [f"s{number}" for number in shop],
            "size": size,
            "kind": np.array(["red", "green", "blue"])[kind],
            "noise": np.round(rng.random(rows), 3),
            "y": labels[label],
        }
    )


def save(frame, path="t.csv"):
    frame.to_csv(path, index=False)
    return path
