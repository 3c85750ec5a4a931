#!/usr/bin/env bash
# Runs pando under mpirun on this machine: one rank for each visible GPU, or one on the CPU.
#
#   $PANDO_JOBS/workstation.sh train --data D.h5 --model M.json ...
#   $PANDO_JOBS/workstation.sh SCRIPT.py ...
#
# Training keeps checkpoints in M.json.checkpoints or SCRIPT.py.checkpoints. Ctrl-C writes one and exits
# with status 75, and the same command goes on from there. A second Ctrl-C ends the job at once.
set -uo pipefail

if (($# == 0)); then
  echo "usage: workstation.sh COMMAND [OPTION...]" >&2
  exit 2
fi

if [[ -v CUDA_VISIBLE_DEVICES ]]; then
  gpus=$(tr , '\n' <<<"$CUDA_VISIBLE_DEVICES" | grep -c '^[^-]')
else
  gpus=$(nvidia-smi --list-gpus 2>/dev/null | grep -c ^GPU)
fi
launch=(mpirun --bind-to none -np $((gpus > 0 ? gpus : 1)))
case $1 in
  train | tune | auto) launch+=(pando "$1" --restartable) ;;
  *.py) launch+=(python3 -m pandoboost "$1") ;;
  *) exec "${launch[@]}" pando "$@" ;;
esac

# On INT or TERM, mpirun gives the ranks only a second, but it passes USR1 on and waits. So it runs
# in a session of its own, out of the terminal's reach.
setsid "${launch[@]}" "${@:2}" </dev/null &
launcher=$!
signal=USR1
trap 'kill -"$signal" "$launcher"; signal=TERM; interrupted=1' INT TERM HUP USR1
interrupted=1
while ((interrupted)); do
  interrupted=0
  wait "$launcher"
  status=$?
done
exit "$status"
