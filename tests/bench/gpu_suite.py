"""What the GPU's benchmarks share: their workloads, their data, and one run of pando."""

import argparse
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import workloads
from suite import BINS, DENSE_SUITE, ETA, Workload
from trainers import PANDO

GPU_SUITE = {
    **DENSE_SUITE,
    "higgs": replace(DENSE_SUITE["higgs"], rows=10_500_000),
    "small": Workload("small", 100_000, "binary:logistic", depth=8),
}
VALIDATION_ROWS = {"higgs": 500_000, "small": 25_000}  # The others have a fifth of their rows.
METRICS = {"binary:logistic": "auc", "multi:softprob": "mlogloss", "reg:squarederror": "rmse"}
FEWEST_ROWS = 100
LONGEST_RUN = 120  # Seconds. A run on a GPU that takes longer is taken to hang.


@dataclass(frozen=True)
class Data:
    workload: Workload
    train: Path
    valid: Path

    @property
    def metric(self) -> str:
        return METRICS[self.workload.objective]


def add_common_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows")
    parser.add_argument(
        "--device", choices=["cuda", "cpu"], default="cuda", help="cpu only tests this script"
    )
    parser.add_argument(
        "--data",
        type=Path,
        default=PANDO.parents[1] / "bench-data",
        help="the folder where the data is kept between runs",
    )


def provide_data(name: str, folder: Path, scale: float) -> Data:
    """Writes a workload's files unless they are there, and leaves them in the system's cache."""
    folder.mkdir(parents=True, exist_ok=True)
    workload = GPU_SUITE[name]
    counts = [workload.rows, VALIDATION_ROWS.get(name, workload.rows // 5)]
    counts = [max(FEWEST_ROWS, round(rows * scale)) for rows in counts]
    paths = [folder / f"gpu-{name}-{rows}-{seed}.h5" for seed, rows in enumerate(counts)]
    for seed, (rows, path) in enumerate(zip(counts, paths, strict=True)):
        if not path.exists():
            workloads.write_in_parallel(name, rows, f"{path}.partial", seed)
            Path(f"{path}.partial").rename(path)
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass
    return Data(replace(workload, rows=counts[0]), *paths)


@dataclass(frozen=True)
class Pando:
    """A build of pando. With `waits`, it takes the path that waits for the GPU at every level."""

    device: str
    program: Path = PANDO
    waits: bool = False

    def run(self, *words: object) -> Any:
        """Runs a subcommand, and returns its summary."""
        env = {name: value for name, value in os.environ.items() if name != "PANDO_RUN_AHEAD"}
        if self.waits:
            env["PANDO_RUN_AHEAD"] = "0"
        libraries = PANDO.parents[1] / "lib"
        if self.program != PANDO and libraries.is_dir():
            # Another build that was carried beside a pack needs the pack's libraries.
            folders = [env.get("LD_LIBRARY_PATH"), str(libraries)]
            env["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
        with tempfile.TemporaryDirectory() as folder:
            summary = Path(folder, "summary.json")
            common = ["--device", self.device, "--quiet", "--summary", summary]
            command = list(map(str, [self.program, *words, *common]))
            limit = LONGEST_RUN if self.device == "cuda" else None
            subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL, timeout=limit)
            return json.loads(summary.read_text())

    def train(self, data: Data, depth: int, rounds: int, scored: bool, *more: object) -> Any:
        """Unscored, there is no validation set, so pando takes the training loss each round."""
        words = ["--data", data.train, "--objective", data.workload.objective, "--eta", ETA]
        words += ["--max-bin", BINS, "--max-depth", depth, "--rounds", rounds]
        if scored:
            words += ["--valid", data.valid, "--eval-metric", data.metric]
        with tempfile.TemporaryDirectory() as folder:
            model = [] if "--model" in more else ["--model", f"{folder}/model.json"]
            return self.run("train", *words, *model, *more)


def describe_device(device: str) -> str:
    if device == "cpu":
        return "the CPU"
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    query += ["--id=" + os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]]
    try:
        name, driver = subprocess.check_output(query, text=True).strip().rsplit(", ", 1)
    except (OSError, ValueError, subprocess.CalledProcessError):
        return "a GPU that nvidia-smi does not name"
    return f"{name}, driver {driver}"
