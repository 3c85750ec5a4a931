#!/usr/bin/env bash
# Installs what is missing, builds pando, then generates data, trains on two ranks and predicts.
# Any arguments go to CMake, such as -DPANDO_CUDA=OFF.
set -euo pipefail
# shellcheck source=modules/setup.sh
source "$(dirname "$0")/../modules/setup.sh"

build_pando pando "$@"

show() {
  say "$*"
  "$@"
}

export PATH=$build/bin:$PATH
mkdir -p "$build/quickstart"
cd "$build/quickstart"
show pando generate --rows 200000 --out train.h5 --quiet
show pando generate --rows 50000 --seed 1 --out test.h5 --quiet
show mpirun -np 2 --bind-to none pando train --data train.h5 --valid test.h5 \
  --objective binary:logistic --eta 0.1 --eval-metric logloss,auc --model model.json
show pando predict --data test.h5 --model model.json --out predictions.csv --quiet
show head -n 4 predictions.csv
say "The program is $build/bin/pando, and these files are in $PWD."
