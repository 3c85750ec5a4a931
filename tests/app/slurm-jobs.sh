#!/usr/bin/env bash
# Submits the jobs of test_slurm.py, inside tests/local-slurm.sh, as a user would. Each leaves a
# log, NAME.out, and Slurm's last word on it, NAME.state.
#
#   slurm-jobs.sh LMOD_INIT MODULE_FOLDER
set -eo pipefail
# shellcheck source=/dev/null
source "$1"
module use "$2"
module load pando

await() {
  for _ in {1..600}; do
    "$@" && return
    sleep 0.2
  done
  echo "gave up waiting for: $*" >&2
  squeue >&2
  tail -n 30 ./*.out >&2
  exit 1
}

# submit NAME SBATCH_ARGUMENT...
submit() { job=$(sbatch --parsable --output="$1.out" "${@:2}"); }
has_left() { [[ -z $(squeue --noheader --jobs="$1") ]]; }

# finish NAME JOB
finish() {
  await has_left "$2"
  scontrol show job --oneliner "$2" >"$1.state"
}

train=(train --data d.h5 --config parameters.txt --subsample 0.7 --max-depth 3)

# The job cannot end before it is preempted, since it learns its rounds only then.
echo "rounds = 1000000" >parameters.txt
submit preempted --gpus=3 "$PANDO_JOBS/gpu.sbatch" "${train[@]}" --model preempted.json
preempted=$job
await grep -qs '^round 1/' preempted.out
submit owner -p gpu --gpus=4 --wrap 'until [ -e done ]; do sleep 0.1; done'
await grep -q '^pando: stopped' preempted.out
stopped_at=$(sed -n 's/^pando: stopped .* at round \([0-9]*\) .*/\1/p' preempted.out)
echo "rounds = $((stopped_at + 3))" >parameters.txt
touch "done"
finish preempted "$preempted"

submit script --gpus=3 "$PANDO_JOBS/gpu.sbatch" script.py script.json
script=$job
await grep -qs '^round 1 of' script.out
rm "done"
submit owner -p gpu --gpus=4 --wrap 'until [ -e done ]; do sleep 0.1; done'
await grep -q '^pando: stopped' script.out
touch "done"
finish script "$script"

submit cancelled -N 2 "$PANDO_JOBS/cpu.sbatch" "${train[@]}" --rounds 1000000 --model cancelled.json
await grep -qs '^round 1/' cancelled.out
scancel "$job"
finish cancelled "$job"

submit per-node -N 2 --gpus-per-node=2 -c 2 "$PANDO_JOBS/gpu.sbatch" "${train[@]}" --model per-node.json
finish per-node "$job"
submit typed --gpus=fake:3 --ntasks=3 -c 2 --mem=1G -t 10 "$PANDO_JOBS/gpu.sbatch" "${train[@]}" --model typed.json
finish typed "$job"
submit per-task -n 3 --gpus-per-task=1 "$PANDO_JOBS/gpu.sbatch" "${train[@]}" --model per-task.json
finish per-task "$job"
submit search --gpus=3 "$PANDO_JOBS/gpu.sbatch" tune --data d.h5 --folds 2 --rounds 2 --grid depth=1,2 \
  --results search.csv
finish search "$job"
