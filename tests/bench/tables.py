"""Real tables for the accuracy benchmark: how they are read, split and scored."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error

LABEL = "target"
TRAINING_SHARE = 0.7


@dataclass(frozen=True)
class Source:
    """A CSV file and how to learn from it. Its fields are the keys of an entry of a list file."""

    file: str
    label: str
    task: str  # "classes" or "number".
    header: bool = True
    drop: str = ""  # Names with commas between them, like `categorical`.
    categorical: str = ""  # Columns of numbers that stand for categories.


@dataclass(frozen=True)
class Split:
    """A table's two parts. Every trainer gets the same rows, and classes are numbered from 0."""

    name: str
    train: pd.DataFrame
    test: pd.DataFrame
    numbered_categories: list[str]
    classes: int  # 0 if the label is a number.

    def categories(self) -> list[str]:
        texts = self.train.select_dtypes(exclude=["number", "bool"]).columns
        return [name for name in self.train if name in [*texts, *self.numbered_categories]]

    def loss(self, predictions: np.ndarray) -> float:
        """The test rows' log loss, from probabilities, or their RMSE."""
        if self.classes:
            # They are all float32 or nearly, and in float64 would be checked too strictly.
            chances = predictions.astype(np.float32)
            return float(log_loss(self.test[LABEL], chances, labels=range(self.classes)))
        return float(root_mean_squared_error(self.test[LABEL], predictions))


def names_in(text: str) -> list[str]:
    return text.split(",") if text else []


def split_table(source: Source, folder: Path) -> Split:
    frame = pd.read_csv(
        folder / source.file,
        header=0 if source.header else None,
        skipinitialspace=True,
        na_values=["?"],
        low_memory=False,
    ).rename(columns=str)
    labels = frame.pop(source.label)
    frame = frame.drop(columns=names_in(source.drop))[labels.notna()]
    labels = labels.dropna()
    if not source.header:
        frame = frame.add_prefix("c")
    has_classes = source.task == "classes"
    frame[LABEL] = pd.factorize(labels, sort=True)[0] if has_classes else labels
    shuffled = frame.iloc[np.random.default_rng(0).permutation(len(frame))]
    count = int(TRAINING_SHARE * len(frame))
    return Split(
        Path(source.file).stem,
        shuffled[:count],
        shuffled[count:],
        names_in(source.categorical),
        labels.nunique() if has_classes else 0,
    )
