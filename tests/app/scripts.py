"""Running Python scripts that use the package, and a frame of every kind of column for them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from harness import BIN, environment

EMULATED_PACKAGE = BIN.parent / "python-emulated"
# The emulator's NCCL lies in the module itself, where pando finds it only if that is global.
EMULATED_GPUS = """
import ctypes, pandoboost
ctypes.CDLL(pandoboost._engine.__file__, ctypes.RTLD_GLOBAL)
"""
ON_RANKS = """
import numpy as np, pandas as pd, pandoboost, pytest
from mpi4py import MPI
comm = MPI.COMM_WORLD
"""


def script_command(code, ranks=1, gpu=False, runner=()):
    """Returns the command and its environment. With several ranks, one that fails ends them all."""
    Path("script.py").write_text(EMULATED_GPUS * gpu + code)
    launcher = ["mpirun", "--bind-to", "none", "-np", str(ranks)] if ranks > 1 else []
    runner = runner or (["-m", "mpi4py"] if ranks > 1 else [])
    env = {"PYTHONPATH": EMULATED_PACKAGE} if gpu else {"CUDA_VISIBLE_DEVICES": ""}
    return [*launcher, sys.executable, *runner, "script.py"], {"OMP_NUM_THREADS": 1, **env}


def run_script(code, status=0, **options):
    command, env = script_command(code, **options)
    done = subprocess.run(
        command, env=environment(**env), capture_output=True, text=True, timeout=240
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def make_orders(rows=1500, seed=0):
    """Numbers, text, categories, dates, truths and large ids, most of them with nulls."""
    rng = np.random.default_rng(seed)

    def with_nulls(values):
        return pd.Series(values).mask(rng.random(rows) < 0.1)

    size, shop, day = (
        rng.standard_normal(rows),
        rng.integers(30, size=rows),
        rng.integers(900, size=rows),
    )
    account = 2**40 + rng.integers(50, size=rows)
    signal = size + np.sin(shop) + (day % 7 > 4) + account % 2 + rng.standard_normal(rows)
    return pd.DataFrame(
        {
            "size": with_nulls(size),
            "count": with_nulls(pd.array(rng.integers(9, size=rows), "Int16")),
            "shop": with_nulls([f"shöp {number}" for number in shop]),
            "colour": with_nulls(pd.Categorical(rng.choice(["red", "green", "blue"], rows))),
            "day": with_nulls(np.datetime64("2022-01-01", "us") + day.astype("m8[D]")),
            "wait": rng.integers(5000, size=rows).astype("m8[s]"),
            "gift": rng.random(rows) < 0.3,
            "account": account,
            "y": np.where(signal > 0.8, "late", "on time"),
        }
    )
