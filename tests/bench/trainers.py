"""Running each trainer on a job. Each peer imports only its own library, in a new process."""

import importlib
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from suite import BINS, ETA, Job, Result, Workload, test_loss

PANDO = Path(os.environ.get("PANDO_BUILD", Path(__file__).parents[2] / "build")) / "bin/pando"


def read(path: str, name: str) -> np.ndarray:
    with h5py.File(path) as file:
        return np.asarray(file[name])


def read_features(path: str) -> Any:
    """An array or, for a sparse workload, a SciPy matrix."""
    with h5py.File(path) as file:
        x = file["X"]
        if isinstance(x, h5py.Dataset):
            return np.asarray(x)
        from scipy import sparse

        parts = (x["data"][:], x["indices"][:], x["indptr"][:].astype(np.int32))
        return sparse.csr_matrix(parts, shape=x.attrs["shape"])


def peak_bytes() -> float:
    return 1024 * float(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(
    job: Job,
    load: Callable[[np.ndarray, np.ndarray], Any],
    train: Callable[[Any], Any],
    predict: Callable[[Any, np.ndarray], np.ndarray],
) -> Result:
    """Loading and predicting both include reading the file. The floats are freed once binned."""
    start = time.perf_counter()
    data = load(read_features(job.train), read(job.train, "y"))
    loaded = time.perf_counter()
    model = train(data)
    trained = time.perf_counter()
    peak = peak_bytes()
    predictions = predict(model, read_features(job.test))
    predicted = time.perf_counter()
    loss = test_loss(job.workload, read(job.test, "y"), predictions)
    return Result(loaded - start, trained - loaded, predicted - trained, peak, loss)


def xgboost_parameters(workload: Workload, device: str) -> dict[str, Any]:
    return {
        "objective": workload.objective,
        "num_class": workload.classes,
        "max_depth": workload.depth,
        "eta": ETA,
        "max_bin": BINS,
        "device": device,
    }


class XGBoostDevice:
    """What a fair timing of XGBoost on a GPU needs. On the CPU, it does nothing.

    Given the host's arrays, XGBoost bins on the CPU and copies the bins during its first round.
    That round would also start CUDA, which pando does before any of its clocks.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.cupy = importlib.import_module("cupy") if name == "cuda" else None

    def put(self, array: np.ndarray) -> Any:
        return self.cupy.asarray(array) if self.cupy else array

    def get(self, array: Any) -> np.ndarray:
        return np.asarray(self.cupy.asnumpy(array) if self.cupy else array)

    def synchronize(self) -> None:
        if self.cupy:
            self.cupy.cuda.runtime.deviceSynchronize()

    def free_unused(self) -> None:
        if self.cupy:
            self.cupy.get_default_memory_pool().free_all_blocks()

    def warm_up(self, workload: Workload) -> None:
        """Trains a tiny model, which starts the context and loads the kernels."""
        if not self.cupy:
            return
        import xgboost

        x = self.put(np.random.default_rng(0).random((1000, 4), np.float32))
        y = self.put(np.arange(1000, dtype=np.float32) % 2)
        data = xgboost.QuantileDMatrix(x, y, max_bin=BINS)
        model = xgboost.train(xgboost_parameters(workload, self.name), data, 2)
        # XGBoost only warns when it falls back on the CPU.
        used = json.loads(model.save_config())["learner"]["generic_param"]["device"]
        if not used.startswith("cuda"):
            raise RuntimeError("XGBoost trained on the CPU: it lacks CUDA, or cannot use this GPU")
        model.inplace_predict(x)
        self.synchronize()


def run_xgboost(job: Job) -> Result:
    import xgboost

    device = XGBoostDevice(job.device)
    device.warm_up(job.workload)
    parameters = xgboost_parameters(job.workload, job.device) | {"nthread": job.threads}

    def load(x: np.ndarray, y: np.ndarray) -> Any:
        data = xgboost.QuantileDMatrix(
            device.put(x), device.put(y), max_bin=BINS, nthread=job.threads
        )
        device.synchronize()
        return data

    def train(data: Any) -> Any:
        model = xgboost.train(parameters, data, job.workload.rounds)
        device.synchronize()
        return model

    return measure(
        job, load, train, lambda model, x: device.get(model.inplace_predict(device.put(x)))
    )


def run_lightgbm(job: Job, quantized: bool = False) -> Result:
    import lightgbm

    objectives = {"reg": "regression", "binary": "binary", "multi": "multiclass"}
    parameters = {
        "objective": objectives[job.workload.objective.split(":")[0]],
        "num_class": job.workload.classes or 1,
        "max_depth": job.workload.depth,
        "num_leaves": 2**job.workload.depth,
        "learning_rate": ETA,
        "lambda_l2": 1,
        "max_bin": BINS - 1,
        "min_data_in_leaf": 1,
        "min_sum_hessian_in_leaf": 1,
        "use_quantized_grad": quantized,
        "num_threads": job.threads,
        "verbose": -1,
    }
    return measure(
        job,
        lambda x, y: lightgbm.Dataset(x, y, params=parameters).construct(),
        lambda data: lightgbm.train(parameters, data, job.workload.rounds),
        lambda model, x: model.predict(x, num_threads=job.threads),
    )


def run_catboost(job: Job) -> Result:
    import catboost

    losses = {"reg": "RMSE", "binary": "Logloss", "multi": "MultiClass"}
    kind = job.workload.objective.split(":")[0]
    parameters = {
        "loss_function": losses[kind],
        "depth": job.workload.depth,
        "learning_rate": ETA,
        "l2_leaf_reg": 1,
        "iterations": job.workload.rounds,
        "bootstrap_type": "No",
        "leaf_estimation_iterations": 1,
        "thread_count": job.threads,
        "logging_level": "Silent",
        "allow_writing_files": False,
    }

    def load(x: np.ndarray, y: np.ndarray) -> Any:
        pool = catboost.Pool(x, y, thread_count=job.threads)
        pool.quantize(border_count=BINS - 2)
        return pool

    def predict(model: Any, x: np.ndarray) -> np.ndarray:
        wanted = "RawFormulaVal" if kind == "reg" else "Probability"
        answers = np.asarray(model.predict(x, wanted, thread_count=job.threads))
        return answers[:, 1] if kind == "binary" else answers

    return measure(job, load, lambda pool: catboost.CatBoost(parameters).fit(pool), predict)


def pando(job: Job, ranks: int, *words: object) -> Any:
    """Run a subcommand, with the job's threads shared among the ranks, and return its summary."""
    launcher = ["mpirun", "--bind-to", "none", "-np", ranks] if ranks > 1 else []
    with tempfile.NamedTemporaryFile(suffix=".json") as summary:
        common = ["--device", job.device, "--threads", job.threads // ranks, "--quiet"]
        command = [*launcher, PANDO, *words, *common, "--summary", summary.name]
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
        return json.loads(Path(summary.name).read_text())


def run_pando(job: Job, ranks: int = 1, more: tuple[str, ...] = ()) -> Result:
    """Its training includes a training metric each round, and its prediction writing the file."""
    with tempfile.TemporaryDirectory() as folder:
        model, out = f"{folder}/model.json", f"{folder}/predictions.h5"
        settings = ["--objective", job.workload.objective, "--max-depth", job.workload.depth]
        settings += ["--eta", ETA, "--rounds", job.workload.rounds, "--max-bin", BINS, *more]
        trained = pando(job, ranks, "train", "--data", job.train, "--model", model, *settings)
        predicted = pando(job, ranks, "predict", "--data", job.test, "--model", model, "--out", out)
        loss = test_loss(job.workload, read(job.test, "y"), read(out, "prediction"))
    seconds = trained["seconds"]
    peak = ranks * trained["peak_bytes"]["host"]
    sent = trained["per_tree"]
    traffic = sent["bytes_sent"] / sent["plain_allreduce_bytes"] if ranks > 1 else 0
    predict = predicted["seconds"]["predict"]
    saving = trained["phase_seconds"].get("checkpoint", 0) / seconds["total"]
    return Result(seconds["load"], seconds["train"], predict, peak, loss, traffic, saving)


def time_whole_job(job: Job) -> float:
    """Seconds from starting pando to its end, with its default depth and rounds."""
    with tempfile.TemporaryDirectory() as folder:
        files = ["--data", job.train, "--model", f"{folder}/model.json"]
        start = time.perf_counter()
        pando(job, 1, "train", *files, "--objective", job.workload.objective)
        return time.perf_counter() - start


Trainer = Callable[[Job], Result]

PEERS: dict[str, Trainer] = {
    "xgboost": run_xgboost,
    "lightgbm": run_lightgbm,
    "lightgbm-quantized": partial(run_lightgbm, quantized=True),
    "catboost": run_catboost,
}
# Other ways to run pando, which are compared with its plain run.
VARIANTS: dict[str, Trainer] = {
    "pando-2-ranks": partial(run_pando, ranks=2),
    "pando-checkpoints": partial(run_pando, more=("--restartable",)),
    "pando-tenth-of-columns": partial(run_pando, more=("--colsample-bytree", "0.1")),
}
TRAINERS: dict[str, Trainer] = {"pando": run_pando, **PEERS, **VARIANTS}
