#!/usr/bin/env bash
# The README's commands run, and the output that it shows is what the flagship prints.
source "$(dirname "$0")/common.sh"
readme=$PWD/README.md
mkdir "$scratch/build"
ln -s "$rackcast" "$scratch/build/rackcast"
ln -s "$PWD/configs" "$scratch/configs"
cd "$scratch"

grep '^build/rackcast ' "$readme" >commands
while read -r command; do
  bash -c "$command" >out 2>err || fail "$command"
done <commands

expect 0 "Step" run "$flagship"
sed -n '/^```text$/,/^```$/{/^```/d;p}' "$readme" >shown
[ -s shown ] || fail "the README shows no output"
head -n "$(wc -l <shown)" out | diff shown - || fail "the README's output is out of date"
