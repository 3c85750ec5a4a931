"""Time the Python package: `fit` on a frame beside the command line, one row beside XGBoost, and
the import. Each measurement has a process of its own, and the trainers take turns.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bench import print_table
from suite import ETA
from trainers import PANDO

DEPTH = 8
WRITE = """
import sys, numpy, pandas, h5py, workloads
x, y = workloads.higgs(numpy.random.default_rng(0), int(sys.argv[2]))
pandas.DataFrame(x).add_prefix("x").assign(y=y.astype("f4")).to_parquet(f"{sys.argv[1]}/t.parquet")
with h5py.File(f"{sys.argv[1]}/t.h5", "w") as file:
    file["X"], file["y"] = x, y.astype("f4")
"""
# The peak is reset once the frame is made, so that it shows what the fit adds.
FIT = f"""
import ctypes, re, sys, time, h5py, pandas, pyarrow
from pandoboost import PandoClassifier
def memory(kind):
    return 1024 * int(re.search(kind + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
file = h5py.File(f"{{sys.argv[1]}}/t.h5")
frame, y = pandas.DataFrame(file["X"][()].astype(sys.argv[2])).add_prefix("x"), file["y"][()]
model = PandoClassifier(n_estimators=int(sys.argv[3]), max_depth={DEPTH}, eta={ETA}, device="cpu")
ctypes.CDLL(None).malloc_trim(0)
open("/proc/self/clear_refs", "w").write("5")
before, start = memory("VmRSS"), time.perf_counter()
model.fit(frame, y)
print(time.perf_counter() - start, memory("VmHWM") - before, frame.memory_usage().sum())
model.save_model(f"{{sys.argv[1]}}/python.json")
"""
ONE_ROW = """
import sys, timeit, h5py, pandas, xgboost
from pandoboost import PandoClassifier
model = PandoClassifier()
model.load_model(f"{sys.argv[1]}/python.json")
ours, theirs = model.get_booster(), model.get_booster().to_xgboost()
theirs.set_param({"nthread": 1})
in_place = lambda row: theirs.inplace_predict(row, validate_features=False)
rows = h5py.File(f"{sys.argv[1]}/t.h5")["X"][:200]
for table in (rows, pandas.DataFrame(rows).add_prefix("x")):
    singles = [table[at : at + 1] for at in range(len(rows))]
    for predict in (ours.predict, model.predict_proba, in_place):
        print(min(timeit.repeat(lambda: [*map(predict, singles)], number=1, repeat=5)) / len(rows))
"""
IMPORT = """
import time, numpy, pyarrow, sklearn.base, sklearn.utils.validation, tqdm
start = time.perf_counter()
from pandoboost import PandoClassifier
print(time.perf_counter() - start)
"""


def python(code: str, *arguments: object) -> list[float]:
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return [
        float(word) for word in subprocess.check_output(command, cwd=Path(__file__).parent).split()
    ]


def command_line(folder: Path, name: str, rounds: int) -> list[float]:
    """Returns the seconds of the whole job, those of its loading and rounds, and its peak."""
    words = ["train", "--data", folder / name, "--label", "y", "--objective", "binary:logistic"]
    words += ["--rounds", rounds, "--max-depth", DEPTH, "--eta", ETA, "--device", "cpu", "--quiet"]
    words += ["--model", folder / f"{name}.json", "--summary", folder / "summary.json"]
    start = time.perf_counter()
    subprocess.run([PANDO, *map(str, words)], check=True)
    whole = time.perf_counter() - start
    summary = json.loads((folder / "summary.json").read_text())
    return [
        whole,
        summary["seconds"]["load"] + summary["seconds"]["train"],
        summary["peak_bytes"]["host"],
    ]


def measure_all(folder: Path, rounds: int) -> dict[str, list[float]]:
    found = {name: command_line(folder, name, rounds) for name in ("t.h5", "t.parquet")}
    for kind in ("float64", "float32"):
        found[kind] = python(FIT, folder, kind, rounds)
        if (folder / "python.json").read_bytes() != (folder / "t.parquet.json").read_bytes():
            raise SystemExit(f"the frame of {kind} does not give the command line's model")
    return {**found, "one row": python(ONE_ROW, folder), "import": python(IMPORT)}


def print_results(found: dict[str, list[float]]) -> None:
    names = {"t.h5": "HDF5", "t.parquet": "Parquet"}
    print_table(
        ["Command line", "Whole job, s", "Loading and rounds, s", "Peak, MB"],
        [
            [kind, f"{found[name][0]:.2f}", f"{found[name][1]:.2f}", f"{found[name][2] / 1e6:.0f}"]
            for name, kind in names.items()
        ],
    )
    rows = []
    for kind in ("float64", "float32"):
        seconds, added, size = found[kind]
        ratios = [f"{seconds / found[name][1]:.2f}x" for name in names]
        rows.append(
            [
                kind,
                f"{seconds:.2f}",
                *ratios,
                f"{size / 1e6:.0f}",
                f"{added / 1e6:.0f}",
                f"{added / size:.2f}x",
            ]
        )
    header = [
        "Frame",
        "`fit`, s",
        "/ HDF5's",
        "/ Parquet's",
        "Frame, MB",
        "Added, MB",
        "Added / frame",
    ]
    print_table(header, rows)
    rows = []
    for kind, times in (("NumPy", found["one row"][:3]), ("pandas", found["one row"][3:])):
        rows.append([kind, *(f"{1e6 * each:.0f}" for each in times), f"{times[2] / times[0]:.2f}x"])
    print_table(
        [
            "One row, microseconds",
            "`Booster.predict`",
            "`predict_proba`",
            "XGBoost's `inplace_predict`",
            "Speed / XGBoost",
        ],
        rows,
    )
    print(f"\nImporting takes {found['import'][0]:.3f} s beyond the dependencies.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="2", PYTHONPATH=str(PANDO.parents[1] / "python"))
    with tempfile.TemporaryDirectory(dir=PANDO.parents[1]) as folder:
        python(WRITE, folder, options.rows)
        runs = [measure_all(Path(folder), options.rounds) for _ in range(options.repeats)]
    print_results(
        {name: [*map(median, zip(*(run[name] for run in runs), strict=True))] for name in runs[0]}
    )


if __name__ == "__main__":
    main()
