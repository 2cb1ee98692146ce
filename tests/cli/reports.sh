#!/usr/bin/env bash
# Each question writes its page. This runs under the sanitizers too, which the browser's tests do not.
source "$(dirname "$0")/common.sh"
examples=$PWD/configs/examples
head -n 30 configs/catalog/runs.csv >"$scratch/runs.csv"
cd "$scratch"

# page SECTION STATUS ARGUMENT...
page() {
  rm -f page.html
  expect "$2" " " "${@:3}" --html page.html
  grep -q "data-section=\"$1\"" page.html || fail "rackcast ${*:3}: its page has no $1"
}

page assumptions 0 run "$flagship"
page memory 3 run "$flagship" --set parallel.micro_batch=8
page memory 0 run "$examples/serving/llama3-70b.toml"
page breakdown 0 run "$examples/science/dense-solver.toml"
page results 0 search "$flagship"
page frontier 0 sweep "$flagship" --vary cluster.gpus=256,512,1000,1024 --vary parallel.vpp=1,4,5
page frontier 0 compare "$examples"/four-on-{pcie,nvswitch}.toml --set training.tokens=1B
page frontier 0 plan "$flagship" --set training.global_batch=16 --set "plan.deadline=90000 days"
page accuracy 0 validate runs.csv
