# shellcheck shell=bash
# The steps of the GPU check that hold the GPU to the CPU's bytes. gpu-steps.sh sources this file,
# and supplies `limited`, `note`, `pack` and `rehearsal`.
#
# A step runs as the condition of an `if`, where `set -e` does nothing, so each checks its commands.

rows=300000 rounds=20
wide_data=(--rows 30000 --columns 600) wide_trees=(--max-depth 7 --rounds 4)
search=(--folds 4 --rounds 50 --grid "depth=4,6,8" --grid "eta=0.1,0.3")
if ${rehearsal:?}; then
  rows=20000 rounds=2
  wide_data=(--rows 300 --columns 100) wide_trees=(--max-depth 2 --rounds 1)
  search=(--folds 2 --rounds 1 --grid "depth=1,2")
fi

# The command that stands for pando on the GPU. The steps on two ranks put a launcher here.
on_gpu=(pando)

# models_agree OPTION... trains cpu.json, and requires its bytes from both of the GPU's paths: the
# one that runs ahead of the GPU, and the one that waits for it at every level.
models_agree() {
  local setting failed=0
  limited pando train "$@" --model cpu.json --device cpu --quiet || return
  for setting in "" PANDO_RUN_AHEAD=0; do
    rm -f cuda.json
    limited env ${setting:+"$setting"} "${on_gpu[@]}" train "$@" --model cuda.json --device cuda \
      --quiet && cmp cpu.json cuda.json && continue
    echo "no equal model with ${setting:-the default path}, from: train $*"
    failed=1
  done
  return "$failed"
}

# predictions_agree OPTION... applies cpu.json on both devices.
predictions_agree() {
  limited pando predict "$@" --model cpu.json --out cpu.h5 --device cpu --quiet &&
    limited "${on_gpu[@]}" predict "$@" --model cpu.json --out cuda.h5 --device cuda --quiet &&
    cmp cpu.h5 cuda.h5
}

# same_bytes OBJECTIVE: models, predictions and metrics equal the CPU's.
same_bytes() {
  local metrics
  case $1 in
    reg:*) metrics=rmse,mae ;;
    binary:*) metrics=logloss,error,auc ;;
    *) metrics=mlogloss,merror ;;
  esac
  local evaluate=(evaluate --data d.h5 --model cpu.json --eval-metric "$metrics" --quiet)
  limited pando generate --out d.h5 --rows "$rows" --columns 45 --missing-fraction 0.1 \
    --objective "$1" --quiet &&
    models_agree --data d.h5 --objective "$1" --rounds "$rounds" --max-depth 7 --subsample 0.8 \
      --colsample-bytree 0.8 --colsample-bynode 0.8 --valid-fraction 0.1 --eval-metric "$metrics" \
      --early-stopping-rounds 50 &&
    predictions_agree --data d.h5 &&
    limited pando "${evaluate[@]}" --device cpu >cpu.txt &&
    limited "${on_gpu[@]}" "${evaluate[@]}" --device cuda >cuda.txt &&
    cmp cpu.txt cuda.txt
}

# The settings that the benchmarks time: 28 columns, deep trees, an AUC and no sampling.
as_timed() {
  local depth=10
  ! $rehearsal || depth=2
  limited pando generate --out d.h5 --rows "$rows" --quiet &&
    limited pando generate --out v.h5 --rows $((rows / 10)) --seed 1 --quiet &&
    models_agree --data d.h5 --valid v.h5 --objective binary:logistic --eval-metric auc \
      --rounds "$rounds" --max-depth "$depth"
}

# Columns of 3, 40 and 700 categories: one against the rest, in order, and with a shared bin.
categories() {
  awk -v rows="$rows" 'BEGIN {
    print "few,some,many,y"
    for (row = 0; row < rows; ++row) {
      a = int(3 * rand()); b = int(40 * rand()); c = int(700 * rand() ^ 2)
      print "a" a "," (row % 9 ? "b" b : "") ",c" c "," a % 2 + sin(b) + cos(c)
    }
  }' >c.csv
  limited pando convert c.csv --out c.h5 --label y --quiet || return
  models_agree --data c.h5 --rounds "$rounds" --subsample 0.8 && predictions_agree --data c.h5 &&
    models_agree --data c.h5 --rounds "$rounds" --max-bin 1000 || return
  local blend=(auto --data c.h5 --rounds "$rounds" --folds 2 --trials 2 --quiet)
  limited pando "${blend[@]}" --model cpu.json --device cpu &&
    limited "${on_gpu[@]}" "${blend[@]}" --model cuda.json --device cuda && cmp cpu.json cuda.json
}

# LibSVM with 2,000 columns, of which a row has up to 20. Absent cells are 0, and then missing.
sparse() {
  awk -v rows="$rows" 'BEGIN {
    for (row = 0; row < rows; ++row) {
      line = ""; label = rand()
      for (field = 0; field < 20; ++field) {
        column = 100 * field + int(100 * rand() ^ 3); value = int(7 * rand()) - 2
        line = line " " column ":" value; label += sin(column) * value
      }
      print label line
    }
  }' >s.svm
  models_agree --data s.svm --rounds "$rounds" --subsample 0.8 && predictions_agree --data s.svm &&
    models_agree --data s.svm --rounds "$rounds" --missing 0 --colsample-bynode 0.5
}

# Each line is a model: its labels' column, and its options. One that fails does not stop the rest.
more_models() {
  local label options failed=0
  awk -v rows=$((rows / 10)) 'BEGIN {
    print "a,b,c,query,grade,time,late"
    for (row = 0; row < rows; ++row) {
      a = rand(); b = rand(); time = exp(a - b * b + rand())
      print a "," b "," (row % 7 ? rand() : "") "," int(row / 50) "," int(time) "," time "," (row % 3 ? time : "")
    }
  }' >m.csv
  limited pando convert m.csv --out m.h5 --quiet || return
  while read -r label options; do
    # shellcheck disable=SC2086
    models_agree --data m.h5 --label "$label" --rounds "$rounds" --max-depth 4 $options \
      --valid-fraction 0.2 --early-stopping-rounds 50 &&
      predictions_agree --data m.h5 --output shap,interactions || failed=1
  done <<MODELS
time --objective reg:quantileerror --quantile-alpha 0.1,0.9 --monotone-constraints a:1
time --objective reg:quantileerror --quantile-alpha 0.1,0.9 --smooth-loss
time --objective reg:absoluteerror --smooth-loss
time --objective reg:pseudohubererror --grow-policy lossguide --max-leaves 9
time,a --objective reg:tweedie --num-parallel-tree 2 --subsample 0.7
time,a --objective reg:tweedie --multi-strategy multi_output_tree
time --objective reg:squarederror --max-bin 1000
time,late --objective survival:aft
time --objective survival:cox
time,a --objective reg:gamma --booster dart --rate-drop 0.3 --one-drop
grade --objective rank:ndcg --qid query --eval-metric map@5,ndcg
grade --objective rank:map --qid query
a --objective binary:hinge
a --objective my:logistic --plugin ${pack:?}/logistic.so
MODELS
  return "$failed"
}

# A limit changes the mode, and not the model.
streamed() {
  local common=(--data d.h5 --valid d.h5 --rounds "$rounds" --quiet)
  limited pando generate --out d.h5 --rows "$rows" --columns 100 --quiet &&
    limited pando train "${common[@]}" --model cpu.json --device cpu &&
    limited pando train "${common[@]}" --model cuda.json --device cuda --summary s.json \
      --memory-limit $((rows * 100)) &&
    grep -q '"mode": "host"' s.json && cmp cpu.json cuda.json
}

# Ranks sum the histograms of a few columns whole, in an allreduce.
narrow() {
  limited pando generate --out d.h5 --rows $((rows / 10)) --columns 8 --quiet &&
    models_agree --data d.h5 --objective binary:logistic --rounds "$rounds"
}

# Ranks divide wide histograms by column, so this tries reduce-scatters of many megabytes, and the
# gathering of each rank's best splits.
wide() {
  limited pando generate --out d.h5 "${wide_data[@]}" --quiet &&
    models_agree --data d.h5 --objective binary:logistic "${wide_trees[@]}"
}

# stop_and_resume LAUNCHER...: on SIGUSR1 both ranks save and exit with status 75, and the job then
# goes on to the CPU's model. mpirun reports only the first status, so a shell notes each rank's.
stop_and_resume() {
  local job statuses stopped_at train=(train --data d.h5 --objective binary:logistic --subsample 0.8)
  local saving=(--model cuda.json --device cuda --checkpoint saved)
  rm -rf saved cuda.json pid.? status.?
  limited pando generate --out d.h5 --rows $((rows / 10)) --quiet || return
  : >log.txt
  # shellcheck disable=SC2016
  limited "$@" sh -c 'rank=$OMPI_COMM_WORLD_RANK
    pando "$@" & echo $! >pid.$rank; wait $!; echo $? >status.$rank' sh \
    "${train[@]}" "${saving[@]}" --rounds 1000000 >log.txt 2>&1 &
  job=$!
  while kill -0 "$job" 2>/dev/null && ! grep -q '^round ' log.txt; do sleep 0.05; done
  if grep -q '^round ' log.txt; then kill -USR1 "$(<pid.0)" "$(<pid.1)"; fi
  wait "$job"
  statuses=$(cat status.0 status.1 | xargs)
  stopped_at=$(sed -n 's/^pando: stopped .* at round \([0-9]*\) .*/\1/p' log.txt)
  if [[ $statuses != "75 75" || -z $stopped_at ]]; then
    tail -n 25 log.txt
    echo "the ranks should stop with the statuses 75 75, and had: $statuses"
    return 1
  fi
  train+=(--rounds $((stopped_at + rounds)))
  if ! limited "$@" pando "${train[@]}" "${saving[@]}" >log.txt 2>&1 ||
    ! grep "resuming from round $stopped_at," log.txt; then
    tail -n 25 log.txt
    return 1
  fi
  limited pando "${train[@]}" --model cpu.json --device cpu --quiet && cmp cpu.json cuda.json
}

# A search gives the same table of results and the same refitted model.
tuning() {
  local device seconds
  limited pando generate --out d.h5 --rows $((rows / 3)) --columns 50 --quiet || return
  for device in cpu cuda; do
    limited pando tune --data d.h5 --objective binary:logistic --eval-metric auc "${search[@]}" \
      --results "$device.csv" --model "$device.json" --summary s.json --device "$device" --quiet \
      >/dev/null || return
    seconds=$(sed -n '/^ "seconds"/,/}/s/^ *"train": \([0-9.e+-]*\).*/\1/p' s.json)
    note "$(printf 'tune on %s, %d x 50, %s: %.2f s' "$device" $((rows / 3)) "${search[*]}" "$seconds")"
  done
  cmp cpu.csv cuda.csv && cmp cpu.json cuda.json
}
