#!/usr/bin/env bash
# `cmake --install` gives the command, and a library that another project finds, wherever it is moved.
source "$(dirname "$0")/../cli/common.sh"
quietly() { "$@" >"$scratch/out" 2>"$scratch/err" || fail "$*"; }

quietly cmake --install "$(dirname "$rackcast")" --prefix "$scratch/staged"
mv "$scratch/staged" "$scratch/prefix"
if grep -r "$PWD" "$scratch"/prefix/lib*/cmake; then fail "the package refers to the checkout"; fi
quietly cmake -S tests/install -B "$scratch/build" -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix"
quietly cmake --build "$scratch/build"

cd "$scratch"
seconds=$(build/step_time "$flagship")
rackcast=$scratch/prefix/bin/rackcast
expect 0 "\"time_s\": ${seconds:0:12}" run "$flagship" --json
expect 0 "_rackcast" completion bash
cmp out prefix/share/bash-completion/completions/rackcast
