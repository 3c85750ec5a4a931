"""The benchmark's workloads, and the settings that every trainer gets."""

from dataclasses import dataclass, replace

import numpy as np

ETA = 0.1
ROUNDS = 30
BINS = 256


@dataclass(frozen=True)
class Workload:
    name: str
    rows: int
    objective: str
    depth: int = 6
    classes: int = 0
    rounds: int = ROUNDS


DENSE_SUITE = {
    workload.name: workload
    for workload in (
        Workload("higgs", 2_000_000, "binary:logistic", depth=8),
        Workload("tall", 1_000_000, "binary:logistic"),
        Workload("wide", 50_000, "binary:logistic"),
        Workload("holes", 200_000, "binary:logistic"),
        Workload("classes", 500_000, "multi:softprob", classes=7),
        Workload("claims", 1_000_000, "reg:squarederror"),
        Workload("small", 20_000, "binary:logistic", rounds=1000),
    )
}
CLICKS = Workload("clicks", 1_000_000, "binary:logistic")
# It has ten times the columns of `clicks`, and as many stored cells. Only pando runs it.
WIDE_CLICKS = replace(CLICKS, name="clicks-wide")
SUITE = {**DENSE_SUITE, CLICKS.name: CLICKS}


@dataclass(frozen=True)
class Job:
    workload: Workload
    train: str
    test: str
    threads: int
    device: str = "cpu"


@dataclass(frozen=True)
class Result:
    """Seconds, the peak resident bytes up to the end of training, and the test loss."""

    load: float
    train: float
    predict: float
    peak: float
    loss: float
    traffic: float = 0  # Bytes sent, over those of a ring allreduce of 16 bytes a bin.
    saving: float = 0  # The share of the whole run that went on checkpoints.


def test_loss(workload: Workload, labels: np.ndarray, predictions: np.ndarray) -> float:
    """RMSE, or the log loss of the probabilities."""
    predictions = predictions.astype(np.float64)
    if workload.objective == "reg:squarederror":
        return float(np.sqrt(np.mean((predictions - labels) ** 2)))
    if workload.classes:
        of_label = predictions[np.arange(len(labels)), labels.astype(int)]
    else:
        of_label = np.where(labels == 1, predictions, 1 - predictions)
    return float(-np.mean(np.log(np.maximum(of_label, 1e-16))))
