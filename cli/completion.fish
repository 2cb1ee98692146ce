function __rackcast_next
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    $words[1] __complete $words[2..-1] "$last" 2>/dev/null
end
complete -c rackcast -f -n '__rackcast_next | string length -q' -a '(__rackcast_next)'
