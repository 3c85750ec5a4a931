#!/usr/bin/env bash
# Runs the GPU check from the pack that tests/gpu-check.sh makes.
#
#   gpu-check.sh [rehearse] [GROUP...]
#
# The groups run in the order given, and by default all of them, in this order:
#
#   bytes      the kernel tests; then models, predictions and metrics against the CPU's
#   times      a round by phase, a streamed round, predictions and SHAP values
#   nccl       two ranks against the CPU: narrow data, wide data, and a stop on a signal
#   job        train and predict on the HIGGS rows in PANDO_TEST_DATA, on 1 and 2 ranks, beside XGBoost
#   tune       a search against the CPU's, and its time
#   xgboost    rounds beside XGBoost's, at 10.5M x 28
#   shapes     rounds beside XGBoost's, on the other workloads
#   python     the Python package, if python3 has it: arrays on the GPU, and the user's own functions
#   sanitizer  compute-sanitizer
#
# The host supplies the driver, NCCL, compute-sanitizer, and a python3 with NumPy, SciPy, h5py and
# CuPy. A step that lacks one of them, or the time, is reported as not run. PANDO_CHECK_SECONDS is
# the time for all steps together, by default 1200.
# Exit status: 0 all passed; 1 a step failed; 2 bad usage; 3 none failed, but some were not run.
set -euo pipefail

all_groups=(bytes times nccl job tune xgboost shapes python sanitizer)
time_limit=${PANDO_CHECK_SECONDS:-1200}
rehearsal=false
if [[ ${1:-} == rehearse ]]; then rehearsal=true && shift; fi
(($#)) || set -- "${all_groups[@]}"
for group; do
  [[ " ${all_groups[*]} " != *" $group "* || ! $time_limit =~ ^[1-9][0-9]*$ ]] || continue
  sed -n '2,/^set /s/^# \?//p' "$0" >&2
  exit 2
done

pack=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=/dev/null
source "$pack/env.sh"
# shellcheck source=tests/gpu-bytes.sh
source "$pack/gpu-bytes.sh"
unset PANDO_RUN_AHEAD
export PYTHONUNBUFFERED=1
[[ -z ${PANDO_TEST_DATA:-} ]] || PANDO_TEST_DATA=$(realpath -m "$PANDO_TEST_DATA")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
: >figures.md
SECONDS=0
results=()
status=0
lacking="" # A step that finds that it cannot run here says why in this variable, and fails.

# within SECONDS COMMAND... gives a command that long, or the time that is left if that is less.
within() {
  local left=$((time_limit - SECONDS))
  ((left > 0)) || return 124
  timeout --kill-after 5 $((left < $1 ? left : $1)) "${@:2}" </dev/null
}

# Most commands take a few seconds, and one that hangs must not use up the time of the rest.
limited() { if $rehearsal; then within 100 "$@"; else within 40 "$@"; fi; }

# step NAME COMMAND...
step() {
  local start=$SECONDS name=$1 outcome=passed
  lacking=""
  echo "== $name"
  if ((SECONDS >= time_limit)) || ! "${@:2}"; then
    ((SECONDS < time_limit)) || lacking="the time ran out"
    if [[ -n $lacking ]]; then
      outcome="not run" name+=": $lacking"
      ((status == 1)) || status=3
    else
      outcome=FAILED status=1
    fi
  fi
  results+=("$(printf '%-8s%4d s  %s' "$outcome" $((SECONDS - start)) "$name")")
  echo "${results[-1]}"
}

# needs REASON COMMAND... fails unless the command succeeds, and the step then counts as not run.
needs() {
  "${@:2}" >/dev/null && return
  lacking=$1
  return 1
}

# Figures are printed again at the end, together.
note() { printf '\n%s\n' "$1" | tee -a figures.md; }

# benchmark SCRIPT OPTION... runs one of tests/bench, with all the time that is left.
benchmark() {
  local small=()
  ! $rehearsal || small=(--scale 0.0001)
  needs "python3 lacks NumPy or h5py" python3 -c 'import h5py, numpy' &&
    within "$time_limit" python3 "$pack/bench/$1" "${@:2}" "${small[@]}" | tee -a figures.md
}

# kernel_tests [TOOL...]
kernel_tests() {
  within 100 "$@" kernel-tests --gtest_filter='*cuda*' --gtest_brief=1 >log.txt 2>&1
  local code=$?
  tail -n 25 log.txt
  ((code == 0)) && ! grep -q SKIPPED log.txt
}

group_bytes() {
  local objective
  step "kernel tests" kernel_tests
  step "GPU against CPU, with the benchmark's settings" as_timed
  for objective in reg:squarederror binary:logistic multi:softprob; do
    step "GPU against CPU, $objective" same_bytes "$objective"
  done
  step "GPU against CPU, categories" categories
  step "GPU against CPU, sparse data" sparse
  step "GPU against CPU, more objectives, a plug-in and SHAP" more_models
  step "streamed from the host" streamed
}

group_times() {
  local brief=()
  ! $rehearsal || brief=(--rounds 1 --path default --workload higgs)
  step "a round by phase" benchmark gpu_times.py phases "${brief[@]}"
  step "a streamed round" benchmark gpu_times.py streaming "${brief[@]}"
  step "times of predictions and SHAP values" benchmark gpu_times.py prediction "${brief[@]}"
}

ranks_connect() {
  limited "${on_gpu[@]}" train --data tiny.h5 --model m.json --rounds 1 --device cuda >log.txt 2>&1 &&
    grep NCCL log.txt && return
  tail -n 25 log.txt
  if grep -q 'several GPUs need NCCL' log.txt; then lacking="add its folder to LD_LIBRARY_PATH"; fi
  return 1
}

# Sets `launcher` to the command that starts two ranks, and `where` to words for their GPUs.
find_launcher() {
  local wheel
  where="two GPUs"
  # PyTorch's wheels bring NCCL to many hosts that have no other.
  wheel=$(python3 -c 'import nvidia.nccl as n; print(n.__path__[0])' 2>/dev/null || true)
  launcher=(env "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${wheel:-/usr/local/cuda}/lib"
    mpirun --bind-to none -np 2)
  if ! grep -q ' has [0-9]* GPUs but' first-run.txt; then
    # NCCL refuses two ranks on one GPU, unless each seems to be on a host of its own.
    # shellcheck disable=SC2016
    launcher+=(env PANDO_SHARE_GPU=1 NCCL_NET=Socket NCCL_SOCKET_IFNAME=lo NCCL_P2P_DISABLE=1
      NCCL_SHM_DISABLE=1 sh -c 'NCCL_HOSTID=rank$OMPI_COMM_WORLD_RANK exec "$@"' sh)
    where="one shared GPU"
  fi
}

group_nccl() {
  local launcher where
  find_launcher
  local on_gpu=("${launcher[@]}" pando)
  step "two ranks connect, on $where, over NCCL" ranks_connect
  [[ ${results[-1]} == passed* ]] || return 0
  step "two ranks against the CPU" same_bytes binary:logistic
  step "two ranks, on narrow data" narrow
  step "two ranks, on wide data" wide
  step "two ranks stop on SIGUSR1, and resume" stop_and_resume "${launcher[@]}"
}

group_tune() { step "tune, GPU against CPU" tuning; }

needs_xgboost() {
  needs "python3 cannot import CuPy and XGBoost's CUDA build" \
    python3 -c 'import cupy, xgboost; assert xgboost.build_info()["USE_CUDA"]'
}

# A rehearsal has no CUDA build of XGBoost, so it times pando alone.
beside_xgboost() {
  if $rehearsal; then
    benchmark gpu.py --workload small --trainer pando --depth 1 --scoring on --repeats 1 --rounds 1 2
  else
    needs_xgboost && benchmark gpu.py "$@"
  fi
}

real_job() {
  needs "PANDO_TEST_DATA has no higgs-train.h5" test -e "${PANDO_TEST_DATA:-}/higgs-train.h5" &&
    needs_xgboost && benchmark gpu_job.py "$PANDO_TEST_DATA" --launcher "$@"
}

group_job() {
  local launcher where
  ! $rehearsal || return 0
  find_launcher
  step "the job on real rows, with two ranks on $where" real_job "${launcher[@]}"
}

group_xgboost() { step "beside XGBoost, at 10.5M x 28" beside_xgboost; }

group_shapes() {
  step "beside XGBoost, on the other workloads" beside_xgboost --trainer pando xgboost \
    --workload small tall wide holes classes claims --scoring on --repeats 1
}

python_package() {
  needs "python3 cannot import pandoboost" python3 -c 'import pandoboost' &&
    within 100 env XLA_PYTHON_CLIENT_PREALLOCATE=false python3 "$pack/gpu_python.py"
}

group_python() { $rehearsal || step "the Python package, GPU against CPU" python_package; }

# The kernel tests call the kernels one by one, and this calls them as the program does.
short_training() {
  limited pando generate --out d.h5 --rows 5000 --quiet || return
  limited "$@" pando train --data d.h5 --valid d.h5 --objective binary:logistic --eval-metric auc \
    --rounds 3 --model m.json --device cuda --quiet >log.txt 2>&1
  local code=$?
  tail -n 25 log.txt
  return "$code"
}

# sanitized TOOL STEP. In some sandboxes the sanitizer refuses the device.
sanitized() {
  local PATH=$PATH:/usr/local/cuda/bin
  needs "it is not on the PATH" command -v compute-sanitizer || return
  "$2" compute-sanitizer --tool "$1" --error-exitcode 1 && return
  if grep -qi 'device not supported' log.txt; then lacking="it does not support this device"; fi
  return 1
}

group_sanitizer() {
  local tool
  ! $rehearsal || return 0
  step "compute-sanitizer memcheck, training" sanitized memcheck short_training
  for tool in memcheck synccheck racecheck; do
    step "compute-sanitizer $tool, kernel tests" sanitized "$tool" kernel_tests
  done
}

limited pando generate --out tiny.h5 --rows 100 --quiet || exit 1
if ! limited pando train --data tiny.h5 --model m.json --rounds 1 --device cuda 2>first-run.txt; then
  cat first-run.txt >&2
  exit 1
fi
head -n 2 first-run.txt

for group; do "group_$group"; done

echo
if $rehearsal; then
  echo "A rehearsal under emulation: this says nothing about a GPU."
elif [[ -s figures.md ]]; then
  echo "== figures"
  cat figures.md
  echo
fi
printf '%s\n' "${results[@]}" "in $SECONDS s"
((status == 0)) || exit "$status"
