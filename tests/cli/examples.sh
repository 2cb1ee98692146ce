#!/usr/bin/env bash
# Every example runs, and fits.
source "$(dirname "$0")/common.sh"
for example in configs/examples/*.toml; do
  expect 0 "tokens/s" run "$example"
done
