#!/usr/bin/env bash
# Every example at the top runs, and fits. Those in folders give their commands in a comment.
source "$(dirname "$0")/common.sh"
for example in configs/examples/*.toml; do
  expect 0 "tokens/s" run "$example"
done

for folder in configs/examples/*/; do
  sed -n 's/^#   rackcast //p' "$folder"*.toml >"$scratch/commands"
  [ -s "$scratch/commands" ] || fail "$folder has no command"
  while read -r command; do
    (cd "$folder" && eval "expect 0 ' ' $command")
  done <"$scratch/commands"
done
