#!/usr/bin/env bash
# From a new scenario to each reader's page and the workbook. tests/python checks what they say;
# this takes the same paths where the sanitizers can watch.
source "$(dirname "$0")/common.sh"
examples=$PWD/configs/examples
cd "$scratch"

expect 0 "lora_rank" new --gpus 8
"$rackcast" new --model qwen3-8b --gpus 16 --output new.toml
expect 0 "are assumed" run --set model.preset=gpt2-124m --set cluster.gpus=8
expect 0 "2 of 2 points" sweep "$flagship" --point cluster.gpus=512 --point "gpu.power_limit=500 W"
shared=("$examples/fleet/centre.toml" --set queue.days=20 --set queue.trials=1)
for reader in buyer facility; do
  for question in "run $examples/hall/leased.toml" "compare new.toml $flagship" "plan ${shared[*]}"; do
    expect 0 " " $question --html page.html --for $reader
    grep -qE 'data-section="(tornado|circuits)"' page.html || fail "$question, for the $reader"
  done
done
for scenario in new.toml "${shared[*]}"; do
  "$rackcast" export $scenario --as xlsx 2>err >bill.xlsx
  [ "$(head -c 2 bill.xlsx)" = PK ] || fail "export $scenario --as xlsx"
done
