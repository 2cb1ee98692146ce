#!/usr/bin/env bash
# The commands of the README and the tutorial run, and print the output that those pages show.
source "$(dirname "$0")/common.sh"
readme=$PWD/README.md
tutorial=$PWD/docs/tutorial.md
mkdir "$scratch/build"
ln -s "$rackcast" "$scratch/build/rackcast"
ln -s "$PWD/configs" "$scratch/configs"
cd "$scratch"

blocks() { sed -n '/^```'"$1"'$/,/^```$/{/^```/d;p}' "$2"; } # LANGUAGE FILE

grep '^build/rackcast ' "$readme" >commands
while read -r command; do
  bash -c "$command" >out 2>err || fail "$command"
done <commands

expect 0 "Step" run "$flagship"
blocks text "$readme" >shown
[ -s shown ] || fail "the README shows no output"
head -n "$(wc -l <shown)" out | diff shown - || fail "the README's output is out of date"

# The tutorial is one script, but for its build.
blocks sh "$tutorial" | grep -vx make >commands
HOME=$scratch bash -ex commands >out 2>err || fail "the tutorial's last command"
blocks text "$tutorial" >shown
[ -s shown ] || fail "the tutorial shows no output"
if grep -vxFf out shown; then fail "those lines of the tutorial are out of date"; fi
