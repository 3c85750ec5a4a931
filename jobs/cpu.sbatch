#!/usr/bin/env bash
# Runs pando on CPU nodes: by default one rank on each, with a thread for each of its CPUs.
#
#   sbatch -p PARTITION -N 4 -c 32 $PANDO_JOBS/cpu.sbatch train --data D.h5 --model M.json ...
#
# Training keeps checkpoints and requeues itself, and SCRIPT.py may be the command, as with gpu.sbatch.
#SBATCH --job-name=pando
#SBATCH --requeue
#SBATCH --signal=USR1@30
#SBATCH --open-mode=append
set -uo pipefail

if [[ -z ${SLURM_JOB_ID:-} || $# == 0 ]]; then
  echo "usage: sbatch -p PARTITION -N NODES -c CPUS cpu.sbatch COMMAND [OPTION...]" >&2
  exit 2
fi

# In a job array, the id of one task is also the id of the whole array.
job=$SLURM_JOB_ID
[[ -z ${SLURM_ARRAY_JOB_ID:-} ]] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID

command=(pando "$1")
[[ $1 == @(generate|inspect|convert|report|*.py) ]] || command+=(--device cpu)
if [[ $1 == @(train|tune|auto|*.py) ]]; then
  limit=()
  left=$(squeue --noheader --jobs="$job" --format=%L)
  [[ $left != [0-9]* ]] || limit=(--time-limit "$left")
  command+=(--restartable "${limit[@]}")
  [[ $1 != *.py ]] ||
    command=(python3 -m pandoboost --checkpoints "pando-$job.checkpoints" "${limit[@]}" "$1")
fi

# There is no trap for TERM: it must end this script, or a cancelled job would requeue itself.
# A site's KillOnBadExit would kill the other ranks when the first one stops, and hide status 75.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit=0 --wait=60 \
  ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} "${command[@]}" "${@:2}"
status=$?
if ((status == 75)); then
  for _ in {1..5}; do
    scontrol requeue "$job" && break
    sleep 3
  done
fi
exit "$status"
