#!/usr/bin/env bash
# Trains one job on 1, 2, 4, ... ranks, and prints how it scales.
#
#   scaling.sh MOST_RANKS TRAIN_OPTION...
#   sbatch --nodes=4 --gpus-per-node=4 --ntasks-per-node=4 scaling.sh 16 --data d.h5 --rounds 50
#
# It uses srun inside a Slurm job and mpirun elsewhere, with the pando on the PATH. Runs that do not
# fit are passed over. The current folder must be one that all nodes share.
set -euo pipefail

if (($# < 2)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: scaling.sh MOST_RANKS TRAIN_OPTION..." >&2
  exit 2
fi
most=$1
shift
scratch=$(mktemp -d "$PWD/scaling.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

# A number from the summary, which has one key to a line.
figure() { sed -n "s/^ *\"$1\": \([0-9][0-9.e+-]*\).*/\1/p" "$scratch/summary.json" | head -n 1; }

row='%6s %8s %12s %11s %13s %13s  %s\n'
first_cost=
# shellcheck disable=SC2059
printf "$row" ranks "load, s" "ms a round" efficiency "allreduce, s" "MB a tree" model
for ((doubled = 1; doubled < 2 * most; doubled *= 2)); do
  ranks=$((doubled < most ? doubled : most))
  launcher=(mpirun --bind-to none -np "$ranks")
  if [[ -n ${SLURM_JOB_ID:-} ]]; then
    per_node=$(((most + SLURM_JOB_NUM_NODES - 1) / SLURM_JOB_NUM_NODES))
    launcher=(srun --mpi=pmix --ntasks="$ranks" --nodes=$(((ranks + per_node - 1) / per_node))
      --ntasks-per-node=$((ranks < per_node ? ranks : per_node)))
  fi
  status=0
  "${launcher[@]}" pando train "$@" --model "$scratch/model.json" \
    --summary "$scratch/summary.json" --quiet </dev/null || status=$?
  ((status != 3)) || continue
  ((status == 0)) || exit "$status"

  [[ -e $scratch/first.json ]] || cp "$scratch/model.json" "$scratch/first.json"
  model=same
  cmp -s "$scratch/model.json" "$scratch/first.json" || model=DIFFERENT
  : "${first_cost:=$(awk "BEGIN { print $ranks * $(figure train) }")}"
  awk -v row="$row" -v model="$model" "BEGIN { OFMT = CONVFMT = \"%.4g\"
    printf row, $ranks, $(figure load), 1000 * $(figure train) / $(figure rounds),
      $first_cost / $ranks / $(figure train), $(figure allreduce), $(figure bytes_sent) / 1e6, model }"
done
