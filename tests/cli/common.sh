# Sourced by each script here, whose one argument is the rackcast program.
set -euo pipefail
rackcast=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
flagship=$PWD/configs/examples/llama3-70b-superpod.toml

fail() {
  echo "FAILED: $*" >&2
  cat "$scratch/out" "$scratch/err" >&2
  exit 1
}

# expect STATUS TEXT ARGUMENT...: runs rackcast, and looks for TEXT in what it prints.
expect() {
  local wanted=$1 text=$2 status=0
  shift 2
  "$rackcast" "$@" >"$scratch/out" 2>"$scratch/err" || status=$?
  [ "$status" = "$wanted" ] || fail "rackcast $*: exit $status, not $wanted"
  grep -qF -- "$text" "$scratch/out" "$scratch/err" || fail "rackcast $*: no \"$text\""
}
