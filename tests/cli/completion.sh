#!/usr/bin/env bash
# What each shell offers at the end of a line.
source "$(dirname "$0")/common.sh"
cd "$scratch"
PATH=$(dirname "$rackcast"):$PATH
touch out err

in_bash() {
  source <(rackcast completion bash)
  COMP_LINE=$1 COMP_POINT=${#1} _rackcast rackcast || true
  printf '%s\n' "${COMPREPLY[@]}"
}
in_fish() { HOME=$scratch fish -c 'rackcast completion fish | source; complete -C $argv[1]' -- "$1"; }
# Without a terminal, zsh's own `compadd` cannot run.
in_zsh() {
  zsh -fc 'compdef() { :; }; _files() { :; }; compadd() { print -l -- "${@[${@[(i)--]}+1,-1]}"; }
    source <(rackcast completion zsh); words=("${(@s: :)1}"); CURRENT=$#words; _rackcast' zsh "$1"
}

# offers LINE WORDS: the shell offers exactly these, less whatever comes before an equals sign.
offers() {
  local got
  got=$("in_$shell" "$1" | sed 's/^.*=\(.\)/\1/' | sort | xargs)
  [ "$got" = "$2" ] || fail "$shell completes \"$1\" with \"$got\", not \"$2\""
}

for shell in bash zsh fish; do
  if ! command -v $shell >/dev/null; then
    [ -z "${RACKCAST_TESTS_NEED_TOOLS:-}" ] || fail "$shell is not installed"
    echo "skipped: $shell is not installed"
    continue
  fi
  offers "rackcast col" "collective"
  offers "rackcast run a.toml --ht" "--html"
  offers "rackcast run a.toml --engine " "folded full simgrid"
  offers "rackcast run a.toml --set gpu.power_l" "gpu.power_limit="
  offers "rackcast run a.toml --set node.preset=dgx-h" "dgx-h100 dgx-h200"
  offers "rackcast catalog qm9" "qm9700"
  offers "rackcast run no-such-file" ""
done
touch mine.toml
[ -z "$(rackcast __complete run mi)" ] || fail "a file's name is not left to the shell"
expect 2 "bash, zsh, fish" completion csh
