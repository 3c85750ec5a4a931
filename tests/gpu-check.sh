#!/usr/bin/env bash
# Checks and times the CUDA back end on a real GPU. The steps and their groups are in gpu-steps.sh.
#
#   tests/gpu-check.sh [GROUP...]           run here; makes the pack, unless one was brought along
#   tests/gpu-check.sh pack                 make build/gpu-pack, and its archives in build/gpu-carry
#   bash gpu-carry/unpack.sh FOLDER         unpack them on a host with no network, MPI or HDF5
#   FOLDER/gpu-check.sh [GROUP...]          run there
#   tests/gpu-check.sh rehearse [GROUP...]  the steps, small, on the emulator: it tests these scripts
#
# CUDAARCHS=90 packs code for that architecture alone. PANDO_XGBOOST names the version of XGBoost to
# pack, or `none`.
set -euo pipefail
# shellcheck source=modules/setup.sh
source "$(dirname "$0")/../modules/setup.sh"

largest_transfer=60000000
xgboost_version=${PANDO_XGBOOST:-3.5.0}

compress() { tar -C "$1" -c . | xz -1 --threads=0; }

# cut_into_parts PREFIX writes its input as PREFIX.00 and so on, each small enough to send alone.
cut_into_parts() { split --numeric-suffixes --bytes=$((largest_transfer - 1000000)) - "$1."; }

# Prints the architectures of the build as numbers, or nothing if it is for a set such as all-major.
named_architectures() {
  sed -n 's/^CMAKE_CUDA_ARCHITECTURES:[A-Z]*=//p' "$build/CMakeCache.txt" | tr -cs '0-9' ' ' | xargs
}

# make_pack FOLDER SUFFIX packs the programs whose names end in SUFFIX, under their plain names.
make_pack() {
  local name
  install_packages patchelf xz-utils
  build_tests "pando$2" ${CUDAARCHS:+"-DCMAKE_CUDA_ARCHITECTURES=$CUDAARCHS"}
  build_pando "kernel-tests$2"
  if [[ $("$build/bin/pando$2" --version) == *"no CUDA"* ]]; then
    say "this build has no CUDA: put nvcc on the PATH"
    exit 1
  fi
  rm -rf "$1"
  "$root/tests/bundle.sh" "$1" "$build/bin/"{pando,kernel-tests}"$2"
  for name in pando kernel-tests; do [[ -z $2 ]] || mv "$1/bin/$name$2" "$1/bin/$name"; done
  cp "$root/tests/gpu-steps.sh" "$1/gpu-check.sh"
  cp "$root"/tests/{gpu-bytes.sh,gpu_python.py} "$1"
  "$build/bin/pando-build-plugin" "$root/plugins/logistic.cpp" --out "$1/logistic.so"
  install -D -m 644 -t "$1/bench" "$root"/tests/bench/*.py
  cat >>"$1/env.sh" <<'ENV'
# The benchmarks use the pack's pando and XGBoost.
export PANDO_BUILD="$OPAL_PREFIX" PYTHONPATH="$OPAL_PREFIX/python${PYTHONPATH:+:$PYTHONPATH}"
ENV
}

# Sets `xgboost_archive` to XGBoost's CUDA build, with code for the build's architectures alone. The
# wheel and the archive are kept in the build folder.
provide_xgboost() {
  local cache=$build/xgboost-$xgboost_version slim=$root/tests/bench/slim_xgboost.py architectures
  architectures=$(named_architectures)
  xgboost_archive=$cache/for-${architectures// /-}${architectures:+-}gpus.tar.xz
  [[ ! $xgboost_archive -nt $slim ]] || return 0
  install_python
  if ! compgen -G "$cache/*.whl" >/dev/null; then
    say "downloading XGBoost $xgboost_version; PANDO_XGBOOST=none leaves it out"
    pip download --quiet --disable-pip-version-check --no-deps --only-binary=:all: --dest "$cache" \
      --python-version 3.12 --platform "manylinux_2_28_$(uname -m)" "xgboost==$xgboost_version"
  fi
  rm -rf "$cache/unpacked"
  # shellcheck disable=SC2086
  python "$slim" "$cache"/*.whl "$cache/unpacked/python" $architectures
  compress "$cache/unpacked" >"$xgboost_archive.partial"
  mv "$xgboost_archive.partial" "$xgboost_archive"
  rm -rf "$cache/unpacked"
}

add_xgboost() {
  [[ $xgboost_version != none ]] || return 0
  provide_xgboost
  tar -C "$1" -xf "$xgboost_archive"
}

# make_archives PACK FOLDER writes the pack's archive to FOLDER, with the script that unpacks it.
make_archives() {
  rm -rf "$2"
  install -D "$root/tests/gpu-unpack.sh" "$2/unpack.sh"
  compress "$1" | cut_into_parts "$2/pando.tar.xz"
}

report_sizes() {
  local size
  stat --format='%10s  %n' "$1"/*.tar.xz.* >&2
  size=$(cat "$1"/* | wc -c)
  say "$1 is $((size / 1000000)) MB; one transfer takes $((largest_transfer / 1000000))"
  ((size > largest_transfer)) || return 0
  say "send its files in turn, or name a single architecture, as with CUDAARCHS=90"
  [[ ! $(named_architectures) =~ ^[0-9]+$ ]]
}

pack=$build/gpu-pack carry=$build/gpu-carry
case ${1:-} in
  -h | --help) sed -n '2,/^set /s/^# \?//p' "$0" ;;
  pack)
    make_pack "$pack" ""
    make_archives "$pack" "$carry"
    # XGBoost has an archive of its own, which is made once and need travel only once.
    add_xgboost "$pack"
    [[ $xgboost_version == none ]] || cut_into_parts "$carry/xgboost.tar.xz" <"$xgboost_archive"
    report_sizes "$carry"
    ;;
  rehearse)
    install_python tests/requirements.txt
    pack=$build/emulated-pack carry=$build/emulated-carry
    make_pack "$pack" -emulated
    make_archives "$pack" "$carry"
    rm -rf "$pack"
    bash "$carry/unpack.sh" "$pack"
    PANDO_EMULATOR_GPUS=1 "$pack/gpu-check.sh" "$@"
    ;;
  *)
    if [[ -e $build/CMakeCache.txt || ! -d $pack ]]; then
      make_pack "$pack" ""
      # The subshell keeps the build's Python off the PATH, since the check needs the host's.
      (add_xgboost "$pack")
    fi
    bash "$pack/gpu-check.sh" "$@"
    ;;
esac
