#!/usr/bin/env bash
# Installs the peers, builds pando and runs the benchmark. --help lists the options.
set -euo pipefail
# shellcheck source=modules/setup.sh
source "$(dirname "$0")/../../modules/setup.sh"

install_packages python3-venv
install_python tests/requirements.txt tests/bench/requirements.txt
build_pando pando >&2
exec python "$root/tests/bench/bench.py" "$@"
