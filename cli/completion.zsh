#compdef rackcast
_rackcast() {
  local -a found
  found=(${(f)"$(${words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  (( $#found )) || { _files; return }
  compadd -S '' -- ${(M)found:#*=}
  compadd -- ${found:#*=}
  return 0
}
if [[ $funcstack[1] == _rackcast ]]; then _rackcast "$@"; else compdef _rackcast rackcast; fi
