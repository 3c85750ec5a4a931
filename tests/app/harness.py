"""Running the built programs, and making and reading their files."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import xgboost

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("PANDO_BUILD", ROOT / "build")) / "bin"
SHIMS = BIN.parent / "shims"
# The folder that has the package pandoboost: the build's, unless that of a wheel is named.
PACKAGE = Path(os.environ.get("PANDO_PACKAGE", BIN.parent / "python"))
TRIAL_SUMS = 6  # The collectives with which GPUs try NCCL, before they train.
# Launchers that start and end at once race to make and remove a shared session folder.
SESSIONS = tempfile.TemporaryDirectory()


def environment(**more):
    return {
        **os.environ,
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        # More ranks than cores, which must yield while they wait.
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        # Start without probing for networks, and end without a pause after an error.
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "^tcp,openib,ofi,uct",
        "TMPDIR": SESSIONS.name,
        "PANDO_PYTHON": sys.executable,
        "PYTHONPATH": str(PACKAGE),
        "OMPI_MCA_odls_base_sigkill_timeout": "0",
        **{name: str(value) for name, value in more.items()},
    }


def flags(options):
    """max_depth=3 becomes --max_depth 3; a list gives several values, and True none."""
    for name, value in options.items():
        yield f"--{name}"
        if value is not True:
            yield from map(str, value if isinstance(value, list) else [value])


def command_line(words, options):
    """Besides pando's options, there are `ranks`, `gpu` for the emulated one, and a `prefix`.

    `gpu="counted"` takes the slower emulator that also counts sectors.
    """
    ranks, gpu, prefix = (
        options.pop("ranks", 1),
        options.pop("gpu", False),
        options.pop("prefix", ()),
    )
    launcher = ["mpirun", "--bind-to", "none", "-np", str(ranks)] if ranks > 1 else []
    program = BIN / {False: "pando", True: "pando-emulated", "counted": "pando-counted"}[gpu]
    if words and words[0] in ("train", "tune", "auto", "predict", "evaluate"):
        options.setdefault("device", "cuda" if gpu else "cpu")
    return [*prefix, *launcher, program, *map(str, words), *flags(options)]


def run(*words, status=0, env=None, **options):
    """Run pando, and check its exit status, unless that is None."""
    command = command_line(words, options)
    done = subprocess.run(
        command,
        env=environment(**(env or {})),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=240,
    )
    assert status in (None, done.returncode), f"{command}\n{done.stdout}\n{done.stderr}"
    return done


def refusal(*words, status=2, **options):
    """Run pando, expect one error line, and return it."""
    lines = run(*words, status=status, **options).stderr.splitlines()
    errors = [line for line in lines if line.startswith("pando: error: ")]
    assert len(errors) == 1, lines
    if options.get("ranks", 1) == 1:
        assert lines[-1] == errors[0]
    return errors[0].removeprefix("pando: error: ")


def small_disk(script):
    """A prefix that runs a script with a 64 KiB tmpfs at `small`, which ends with the run."""
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    Path("small").mkdir()
    mount = "mount -t tmpfs -o size=64k tmpfs small"
    if not shutil.which("unshare") or subprocess.run([*unshare, mount]).returncode:
        pytest.skip("this user cannot make a mount namespace")
    return [*unshare, f"{mount}; {script}", "sh"]


def write(path, x, y=None, weight=None, **storage):
    with h5py.File(path, "w") as file:
        for name, values in (("X", x), ("y", y), ("weight", weight)):
            if values is not None:
                file.create_dataset(name, data=values, **storage)
    return path


def read(path, name):
    with h5py.File(path) as file:
        return file[name][()]


def summary_of(*words, **options):
    run(*words, summary="summary.json", **options)
    return json.loads(Path("summary.json").read_text())


def train(data, **options):
    """Train, and return the model's bytes and the summary. The model stays in model.json."""
    summary = summary_of("train", data=data, model="model.json", **options)
    return Path("model.json").read_bytes(), summary


def convert(*inputs, out="converted.h5", **options):
    """Returns the file's name. The log stays in convert.log."""
    Path("convert.log").write_text(run("convert", *inputs, out=out, **options).stderr)
    return out


def predict(data, model="model.json", **options):
    run("predict", data=data, model=model, out="predictions.h5", **options)
    return read("predictions.h5", "prediction")


def evaluate(data, model="model.json", **options):
    lines = run("evaluate", data=data, model=model, **options).stdout.splitlines()
    return {name: float(value) for name, value in map(str.split, lines)}


def trees(model_bytes):
    return json.loads(model_bytes)["learner"]["gradient_booster"]["model"]["trees"]


def xgboost_predict(x, model="model.json", **options):
    return xgboost.Booster(model_file=model).predict(xgboost.DMatrix(x), **options)


def assert_close(got, expected):
    """Within 1e-5 times the larger of 1 and the value."""
    assert got.shape == expected.shape
    assert np.all(np.abs(got - expected) <= 1e-5 * np.maximum(1, np.abs(expected)))


def assert_history_is_the_models(summary, data, name="valid", **options):
    """The saved round's metric on the set `name` is what `evaluate` gives model.json on `data`."""
    [(metric, curve)] = summary["history"][name].items()
    scored = evaluate(data, eval_metric=metric, **options)[metric]
    assert curve[summary["saved_rounds"] - 1] == pytest.approx(scored, rel=1e-5)


def assert_cpu_stays_within_the_plan(data, streaming_limit, **options):
    """The plan holds and the model is the same, both in memory and when streamed from the disk."""
    models = set()
    for limit, mode in (("1G", "resident"), (streaming_limit, "disk")):
        job = {"memory_limit": limit, "device": "cpu", "threads": 2, **options}
        model, summary = train(data, **job)
        plan = summary_of("plan", data=data, gpus=1, **job)
        assert summary["memory"]["mode"] == plan["mode"] == mode
        assert 1 <= plan["total_bytes"]["host"] / summary["peak_bytes"]["host"] <= 1.15
        models.add(model)
    assert len(models) == 1


def assert_xgboost_agrees(data, **options):
    assert_close(predict(data, **options), xgboost_predict(read(data, "X")))


def make_rows(objective, rows=2000, columns=8, missing=0.1, seed=0):
    """Features of several kinds, a label that depends on them, and weights with some zeros."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns)).astype(np.float32)
    x[:, 1::4] = np.round(x[:, 1::4])
    signal = np.sin(2 * x[:, 0]) + x[:, 1] * (x[:, 2] > 0) + 0.5 * rng.standard_normal(rows)
    holes = rng.random(x.shape) < missing
    signal += holes[:, 0]
    x[holes] = np.nan
    if objective.startswith("multi"):
        signal = np.digitize(signal, [-0.8, 0.4, 1.2])
    elif objective.startswith("binary"):
        signal = signal > 0.3
    weight = rng.exponential(1, rows) * (rng.random(rows) > 0.05)
    return x, signal.astype(np.float32), weight.astype(np.float32)


def real_data(name):
    folder = os.environ.get("PANDO_TEST_DATA")
    if not folder:
        pytest.skip("PANDO_TEST_DATA is not set")
    return Path(folder) / name
