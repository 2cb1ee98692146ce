_rackcast() {
  local line=${COMP_LINE:0:COMP_POINT} words
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  COMPREPLY=()
  while IFS= read -r line; do
    [[ $line == *= ]] && compopt -o nospace 2>/dev/null
    # Bash ends a word at an equals sign.
    [[ ${words[${#words[@]}-1]} == *=* ]] && line=${line#*=}
    COMPREPLY+=("$line")
  done < <("$1" __complete "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _rackcast rackcast
