#!/usr/bin/env bash
# Builds the wheel of the last commit as a user with only a compiler would, and tries it in a fresh
# environment outside the checkout.
set -euo pipefail
# shellcheck source=modules/setup.sh
source "$(dirname "$0")/../modules/setup.sh"

install_packages g++ git python3-dev python3-venv binutils
install_python tests/requirements.txt
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
python3 -m venv fresh
fresh_pip() { fresh/bin/pip --quiet --disable-pip-version-check "$@"; }

say "building the wheel from a git URL, without MPI, HDF5 or CUDA"
hidden=(-DPANDO_CUDA=OFF -DCMAKE_DISABLE_FIND_PACKAGE_{MPI,HDF5,OpenMP,Boost,fmt,ZLIB}"=ON")
CMAKE_ARGS="${hidden[*]}" fresh_pip wheel --no-deps "git+file://$root@$(git -C "$root" rev-parse HEAD)"
fresh_pip install --no-deps --target alone pandoboost-*.whl
others=$(readelf -d alone/pandoboost/_engine*.so | grep NEEDED |
  grep -vE '\[(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so|ld-linux)' || true)
if [[ -n $others ]]; then
  say "the wheel links more than the C++ runtime: $others"
  exit 1
fi

say "the README's example with the wheel's dependencies alone, and then the manual's"
fresh_pip install pandoboost-*.whl
fresh/bin/python -I "$root/tests/python_examples.py" "$root/README.md"
fresh_pip install mpi4py pandas xgboost-cpu
fresh/bin/python -I "$root/tests/python_examples.py" "$root/docs/python.md"

# A wheel is built from other versions of the headers, and must give the program's bytes all the same.
if [[ -x $build/bin/pando ]]; then
  say "the wheel's models against the program's"
  PANDO_PACKAGE=$scratch/alone pytest --quiet --numprocesses 2 "$root/tests/app/test_python_inputs.py"
fi
