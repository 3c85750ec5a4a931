#!/usr/bin/env bash
# Runs pando with one rank for each GPU, however Slurm spreads them over nodes.
#
#   sbatch -p PARTITION --gpus=[TYPE:]N $PANDO_JOBS/gpu.sbatch train --data D.h5 --model M.json ...
#   sbatch -p PARTITION --gpus=[TYPE:]N $PANDO_JOBS/gpu.sbatch SCRIPT.py ...
#
# train, tune and auto keep checkpoints in M.json.checkpoints, and the job requeues itself when it is
# preempted or its time runs out. Give all other Slurm options, such as --time and --mem, to sbatch.
# A Python script that uses pandoboost runs once for each GPU, with checkpoints in pando-JOB.checkpoints.
#SBATCH --job-name=pando
#SBATCH --mincpus=4
#SBATCH --requeue
#SBATCH --signal=USR1@30
#SBATCH --open-mode=append
set -uo pipefail

if [[ -z ${SLURM_JOB_ID:-} || $# == 0 ]]; then
  echo "usage: sbatch -p PARTITION --gpus=[TYPE:]N gpu.sbatch COMMAND [OPTION...]" >&2
  exit 2
fi

# In a job array, the id of one task is also the id of the whole array.
job=$SLURM_JOB_ID
[[ -z ${SLURM_ARRAY_JOB_ID:-} ]] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID

# The user's options come last, and so override these.
command=(pando "$1")
if [[ $1 == @(train|tune|auto|*.py) ]]; then
  limit=()
  left=$(squeue --noheader --jobs="$job" --format=%L)
  [[ $left != [0-9]* ]] || limit=(--time-limit "$left")
  command+=(--restartable "${limit[@]}")
  [[ $1 != *.py ]] ||
    command=(python3 -m pandoboost --checkpoints "pando-$job.checkpoints" "${limit[@]}" "$1")
fi

# NCCL copies between the GPUs of a node, and fails where Slurm confines each rank to its own, as it
# does for a job that ties GPUs to tasks. So the steps ask for such a job's GPUs as a total instead.
# --gpu-bind=none would not do: Slurm 22.05 then unsets CUDA_VISIBLE_DEVICES, and on a cluster with no
# device cgroups the ranks would take the GPUs of other jobs.
per_task=${SLURM_GPUS_PER_TASK:-}
[[ -n $per_task || ! ${SLURM_TRES_PER_TASK:-} =~ gres[:/]gpu[^,]* ]] || per_task=${BASH_REMATCH[0]}
if [[ -z ${SLURM_GPUS:-} && -n ${SLURM_NTASKS:-} ]]; then
  if [[ $per_task =~ (^|[:=])([0-9]+)$ ]]; then
    export SLURM_GPUS=$((SLURM_NTASKS * BASH_REMATCH[2]))
  elif [[ -n ${SLURM_NTASKS_PER_GPU:-} && -z ${SLURM_GPUS_PER_NODE:-} ]]; then
    export SLURM_GPUS=$((SLURM_NTASKS / SLURM_NTASKS_PER_GPU))
  fi
fi
unset SLURM_GPUS_PER_TASK SLURM_NTASKS_PER_GPU SLURM_GPU_BIND SLURM_TRES_BIND SLURM_TRES_PER_TASK
unset SLURM_NTASKS SLURM_NPROCS SLURM_NTASKS_PER_NODE SLURM_CPUS_PER_TASK

# Ask each node how many GPUs it was given, and start as many ranks there. They share the node's CPUs
# and see all its GPUs, which pando deals out.
# shellcheck disable=SC2016
mapfile -t hosts < <(srun --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --whole sh -c \
  'for _ in $(seq "${SLURM_GPUS_ON_NODE:-0}"); do echo "$SLURMD_NODENAME"; done' | sort -V)
if ((${#hosts[@]} == 0)); then
  echo "gpu.sbatch: the job has no GPUs; give sbatch --gpus=N, or use cpu.sbatch" >&2
  exit 2
fi
layout=(--ntasks="${#hosts[@]}" --distribution=arbitrary --nodelist="$(IFS=, && echo "${hosts[*]}")"
  --whole --overcommit --cpu-bind=none)

# There is no trap for TERM: it must end this script, or a cancelled job would requeue itself.
# A site's KillOnBadExit would kill the other ranks when the first one stops, and hide status 75.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit=0 --wait=60 \
  "${layout[@]}" "${command[@]}" "${@:2}"
status=$?
if ((status == 75)); then
  for _ in {1..5}; do
    scontrol requeue "$job" && break
    sleep 3
  done
fi
exit "$status"
