#!/usr/bin/env bash
# The rules of docs/architecture.md that the linker cannot hold, and the pages that are generated.
source "$(dirname "$0")/common.sh"
: >"$scratch/out" >"$scratch/err"
folders=(sim text models import workloads scenario studies report commands cli python compat)
found() { grep -rnE --include='*.h' --include='*.cpp' "$@" >"$scratch/out"; }

for i in "${!folders[@]}"; do
  below=$(IFS='|' && echo "${folders[*]:i+1}")
  if [ -n "$below" ] && found "#include \"($below)/" "${folders[i]}"; then
    fail "${folders[i]}/ includes a folder that is below it"
  fi
done

outside=(sim text models import scenario studies report commands cli python)
if found --exclude=registry.cpp 'workloads/(training|serving|phases|rl|replay)/' "${outside[@]}" workloads/*.{h,cpp}; then
  fail "only the registry knows a workload's own folder"
fi
if found '\.workload [!=]=|[!=]= Workload::|case Workload::|\.serves\(\)|\["(inference|scenario\.phase)[."]' "${outside[@]}"; then
  fail "ask the job's WorkloadModel or its view, and not its kind"
fi

# Debian 12's toolchain takes both of these, and later ones do not.
if found 'using fmt::format|fmt/core\.h' "${folders[@]}" tests bench fuzz; then
  fail "include <fmt/format.h> and write fmt::format in full, or std::format makes the call ambiguous"
fi
for file in $(grep -rl --include='*.h' --include='*.cpp' 'fmt::join' "${folders[@]}" tests bench fuzz); do
  grep -q '<fmt/ranges.h>' "$file" || fail "$file uses fmt::join, which is in <fmt/ranges.h>"
done

current() { # FILE ARGUMENT...
  "$rackcast" "${@:2}" | cmp -s - "$1" || fail "$1 is out of date; run: make docs"
}
current docs/scenario.md reference
current docs/json.md reference --of json
current python/rackcast/_parts.py reference --of python

codes=$(cat $(find "${folders[@]}" -name '*.cpp' -o -name '*.h' | grep -v '^compat/') | tr -d ' \n' |
  grep -oE '((warning|obstacle|warn_if)\(|warn\([a-z.]+,)"[a-z0-9_]+","?' | cut -d'"' -f2 | sort -u)
listed=$(grep -oE '^\| `[a-z0-9_]+`' docs/issues.md | cut -d'`' -f2 | sort -u)
diff <(echo "$codes") <(echo "$listed") >"$scratch/out" || fail "docs/issues.md does not list the codes"

for header in $(grep -oE '^[a-z][a-z_/]*\.h' compat/headers.txt); do
  grep -qE "^\| \`$(dirname "$header")/\`.*\`$(basename "$header")\`" docs/cpp.md || fail "docs/cpp.md lacks $header"
done
