#!/usr/bin/env bash
# Installs what is missing, builds everything and runs all tests. Any arguments go to CMake.
# Set PANDO_TEST_DATA to run the tests on public data sets too: see docs/testing.md.
set -euo pipefail
# shellcheck source=modules/setup.sh
source "$(dirname "$0")/../modules/setup.sh"

build_tests "$@"
cd "$root"
ctest --test-dir "$build" --output-on-failure --timeout 300
pytest --quiet --numprocesses auto --maxprocesses 8
