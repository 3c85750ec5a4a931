"""The installed job scripts under a real Slurm of two nodes, each with two emulated GPUs."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BIN, ROOT, environment, make_rows, run, train, write
from scripts import EMULATED_GPUS, EMULATED_PACKAGE

pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("slurmctld"), reason="needs root and Debian's slurm-wlm"
)

# It trains until it is preempted, and when it has been requeued for two rounds more.
SCRIPT = """
import os, sys
from mpi4py import MPI

seen = []
def ends(round):
    seen.append(round.number)
    return "SLURM_RESTART_COUNT" in os.environ and len(seen) == 2

params = {"rounds": 1_000_000, "max_depth": 2, "device": "cuda"}
model = pandoboost.train(params, "d.h5", callbacks=[ends], verbose=1, comm=MPI.COMM_WORLD)
if MPI.COMM_WORLD.rank == 0:
    model.save(sys.argv[1])
"""


def gpus_by_host(log):
    """The distinct GPUs that ranks took on each host, the most first."""
    taken = set(re.findall(r"^rank \d on (\S+): GPU .*(GPU-\S+)$", log, re.M))
    hosts = [host for host, _ in taken]
    return sorted(map(hosts.count, set(hosts)), reverse=True)


def test_jobs_are_placed_preempted_and_cancelled(lmod):
    subprocess.run(["cmake", "--install", BIN.parent, "--prefix", "prefix"], check=True)
    shutil.copy(BIN / "pando-emulated", "prefix/bin/pando")
    write("d.h5", *make_rows("reg", 600))
    jobs = [ROOT / "tests/app/slurm-jobs.sh", lmod, Path("prefix/modulefiles").resolve()]
    Path("script.py").write_text(EMULATED_GPUS + SCRIPT)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = environment(PATH=path, PYTHONPATH=EMULATED_PACKAGE)
    subprocess.run([ROOT / "tests/local-slurm.sh", *jobs], env=env, check=True, timeout=600)
    expected, _ = train("d.h5", config="parameters.txt", subsample=0.7, max_depth=3)

    log = Path("preempted.out").read_text()
    assert re.search(r"stopped on SIGTERM at round (\d+) .*resuming from round \1,", log, re.S)
    assert re.search(r"JobState=COMPLETED .* Restarts=1 ", Path("preempted.state").read_text())
    assert re.search(r"JobState=CANCELLED .* Restarts=0 ", Path("cancelled.state").read_text())
    assert any(Path("cancelled.json.checkpoints").glob("round-*"))
    assert "warning" not in log
    assert gpus_by_host(log.split("pando: stopped")[0]) == [2, 1]
    assert Path("preempted.json").read_bytes() == expected
    for name, gpus in (("per-node", [2, 2]), ("typed", [2, 1]), ("per-task", [2, 1])):
        assert gpus_by_host(Path(f"{name}.out").read_text()) == gpus
        assert Path(f"{name}.json").read_bytes() == expected
    log = Path("script.out").read_text()
    stopped_at = int(re.search(r"stopped on request at round (\d+) ", log)[1])
    assert f"round {stopped_at + 1} of" in log.split("pando: stopped")[-1]
    assert log.count("round 1 of") == 1
    assert re.search(r"JobState=COMPLETED .* Restarts=1 ", Path("script.state").read_text())
    assert Path("script.json").read_bytes() == train("d.h5", rounds=stopped_at + 2, max_depth=2)[0]
    run("tune", data="d.h5", folds=2, rounds=2, grid="depth=1,2", results="expected.csv")
    assert Path("search.csv").read_text() == Path("expected.csv").read_text()
    assert len(list(Path("search.csv.checkpoints").glob("*/fit-*.pando"))) == 4


def test_each_rank_sees_all_the_gpus_of_its_node():
    """This Slurm has no device cgroups. With them, a rank could open only the GPUs that it sees."""
    requests = [
        "--gpus=4",
        "--ntasks=4 --gpus-per-task=1",
        "--ntasks=2 --gpus-per-task=fake:2",
        "--ntasks=4 --ntasks-per-gpu=1",
        "--gpus=4 --ntasks-per-gpu=1",
        "--nodes=2 --gres=gpu:2 --ntasks-per-gpu=1",
        "--gpus=4 --gpu-bind=single:1",
    ]
    Path("pando").write_text('#!/bin/sh\necho "$SLURMD_NODENAME sees $CUDA_VISIBLE_DEVICES"\n')
    Path("pando").chmod(0o755)
    script = "".join(
        f"sbatch --output={number}.out {request} {ROOT}/jobs/gpu.sbatch doctor\n"
        for number, request in enumerate(requests)
    )
    script += 'while [ -n "$(squeue --noheader)" ]; do sleep 0.2; done'
    env = environment(PATH=f"{Path.cwd()}:{os.environ['PATH']}")
    subprocess.run(
        [ROOT / "tests/local-slurm.sh", "sh", "-ec", script], env=env, check=True, timeout=200
    )
    for number, request in enumerate(requests):
        seen = sorted(re.findall(r"^node\d sees.*", Path(f"{number}.out").read_text(), re.M))
        assert seen == 2 * ["node1 sees 0,1"] + 2 * ["node2 sees 0,1"], request


def in_cluster(script, settings):
    """Runs a script on a cluster with these lines in its slurm.conf, and pando on the PATH."""
    path = f"{Path.cwd()}:{BIN}:{os.environ['PATH']}"
    env = environment(PATH=path, LOCAL_SLURM_SETTINGS=settings)
    subprocess.run(
        [ROOT / "tests/local-slurm.sh", "bash", "-ec", script], env=env, check=True, timeout=200
    )


@pytest.mark.parametrize("default", ["none", "pmi2", "pmix"])
def test_an_interactive_shell_runs_pando_alone_and_under_mpirun(default):
    expected, _ = train(write("d.h5", *make_rows("reg", 300)), rounds=2)
    Path("typed.sh").write_text(
        '[ "$SLURM_PROCID" = 0 ] || exit 0\n'
        "pando --version >version.txt\n"
        "pando train --data d.h5 --rounds 2 --model alone.json\n"
        "mpirun -np 2 pando train --data d.h5 --rounds 2 --model two.json --summary 2.json\n"
        "srun --overlap --mpi=pmix -n 2 pando train --data d.h5 --rounds 2 --model srun.json\n"
        "srun --overlap -n 2 pando train --data d.h5 --rounds 2 --model default.json\n"
        "true\n"
    )
    terminal = "import pty, sys; pty.spawn(sys.argv[1:])"
    in_cluster(
        f"{sys.executable} -c '{terminal}' timeout 60 srun -N1 -n4 --pty bash typed.sh </dev/null",
        f"MpiDefault={default}",
    )
    assert Path("version.txt").read_text().startswith("pando")
    assert Path("alone.json").read_bytes() == Path("two.json").read_bytes() == expected
    assert Path("srun.json").read_bytes() == expected
    if default != "pmi2":  # Whether Open MPI can use it depends on its build.
        assert Path("default.json").exists() == (default == "pmix")
    assert json.loads(Path("2.json").read_text())["ranks"] == 2


def stand_in_for_pando(script):
    Path("pando").write_text(f"#!/bin/sh\n{script}\n")
    Path("pando").chmod(0o755)


UNTIL_REQUEUED = """
until squeue --noheader --states=PENDING --format=%r | grep -q BeginTime; do
  [ -n "$(squeue --noheader)" ] || exit 1
  sleep 0.2
done
"""


@pytest.mark.parametrize("submission", ["-n 2 {}/cpu.sbatch", "--gpus=2 {}/gpu.sbatch"])
def test_a_site_that_kills_on_a_bad_exit_still_requeues(submission):
    """Ranks that stop for the time limit do not all exit at the same moment."""
    stand_in_for_pando('sleep $((2 * SLURM_PROCID)); touch "ended-$SLURM_PROCID"; exit 75')
    in_cluster(
        f"sbatch {submission.format(ROOT / 'jobs')} train" + UNTIL_REQUEUED, "KillOnBadExit=1"
    )
    assert Path("ended-1").exists()


@pytest.mark.parametrize("submission", ["{}/cpu.sbatch", "--gpus=1 {}/gpu.sbatch"])
def test_a_task_of_an_array_has_its_own_time_and_requeues_alone(submission):
    """The last task has the array's own id. It stops while the first is running."""
    stand_in_for_pando(
        'echo "$SLURM_MPI_TYPE ${PMIX_RANK:-no-pmix} $*" >"task-$SLURM_ARRAY_TASK_ID"\n'
        '[ "$SLURM_ARRAY_TASK_ID" = 1 ] || exec sleep 100\n'
        "until [ -e task-0 ]; do sleep 0.1; done; exit 75"
    )
    script = f"SLURM_MPI_TYPE=pmi2 sbatch --array=0-1 -t 9 {submission.format(ROOT / 'jobs')} train"
    in_cluster(script + UNTIL_REQUEUED + "squeue --noheader --array --format='%K %T' >queue", "")
    assert sorted(Path("queue").read_text().splitlines()) == ["0 RUNNING", "1 PENDING"]
    for task in ("task-0", "task-1"):
        assert re.fullmatch(r"pmi2 no-pmix .* --time-limit \d:\d\d.*\n", Path(task).read_text())
