#!/usr/bin/env bash
# Installs the peers, builds pando and runs the benchmark. --help lists the options.
# With `accuracy`, `memory`, `files`, `convert`, `models`, `search`, `busy` or `package` as the first argument,
# it runs that benchmark instead.
set -euo pipefail
# shellcheck source=modules/setup.sh
source "$(dirname "$0")/../../modules/setup.sh"

install_packages python3-venv time
install_python tests/requirements.txt tests/bench/requirements.txt
build_pando pando >&2
[[ ${1:-} != package ]] || build_tests pando_python >&2
[[ ${1:-} != @(accuracy|memory|files|convert|models|search|busy|package) ]] ||
  exec python "$root/tests/bench/$1.py" "${@:2}"
exec python "$root/tests/bench/bench.py" "$@"
