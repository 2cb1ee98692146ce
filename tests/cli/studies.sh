#!/usr/bin/env bash
# The studies' flags, exit statuses and Ctrl-C.
source "$(dirname "$0")/common.sh"
lab=configs/examples/plans/small-lab.toml

expect 0 "The fastest of" search "$flagship" --top 2 --exhaustive --csv "$scratch/top.csv"
[ "$(wc -l <"$scratch/top.csv")" = 3 ] || fail "--top 2 did not give two rows"
# Text alone spares the runners-up their reviews, and says the same.
for study in "search bench/search-gpt3.toml" "plan $lab"; do
  diff <($rackcast $study 2>&1) <($rackcast $study --csv "$scratch/all.csv" 2>&1) || fail "$study"
done
expect 0 "do not divide" sweep "$flagship" --vary parallel.tp=4,3
expect 3 "0 of 1 point" sweep "$flagship" --vary parallel.tp=3
expect 2 "did you mean parallel.tp?" sweep "$flagship" --vary parallel.pt=4
expect 2 "at least two offers" compare "$flagship"
{ echo 'software.tuning = "production"' && cat "$flagship"; } >"$scratch/real.toml"
expect 0 "software.tuning is production against benchmark" compare "$flagship" "$scratch/real.toml"
expect 3 "Raise plan." plan $lab --set "plan.deadline=3 days"
expect 2 "length of the run" plan bench/search-gpt3.toml
expect 0 "--tensor-model-parallel-size 4" export "$flagship" --as megatron

# Far more points than can be done before the signal comes. `timeout` sends it twice. A busy machine
# needs longer to finish the first rows.
for seconds in 2 6 20 60; do
  status=0
  timeout --preserve-status --signal INT $seconds "$rackcast" sweep "$flagship" \
    --vary "cluster.seed=$(seq -s, 300)" --vary "checkpoint.keep=$(seq -s, 300)" \
    --csv "$scratch/rows.csv" >"$scratch/out" 2>"$scratch/err" || status=$?
  done_rows=$(sed -n 's/.* of \([0-9,]*\) points\? can work.*/\1/p' "$scratch/out" | tr -d ,)
  [ "${done_rows:-0}" = 0 ] || break
done
[ "$status" = 130 ] || fail "an interrupted sweep: exit $status, not 130"
[ "${done_rows:-0}" != 0 ] || fail "an interrupted sweep printed no rows"
[ "$(wc -l <"$scratch/rows.csv")" = $((done_rows + 1)) ] || fail "an interrupted sweep lost rows"
