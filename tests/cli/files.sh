#!/usr/bin/env bash
# Importing, and files that cannot be read or written, as a script sees them.
source "$(dirname "$0")/common.sh"
fixtures=$PWD/tests/fixtures
cd "$scratch"

# An import is known by its content, and runs as it is printed.
cp "$fixtures/megatron/launch.sh" unnamed
expect 0 "[parallel]" import unnamed
cp out job.toml
expect 0 "TP 2" run job.toml --set node.preset=dgx-h100
"$rackcast" import - --output again.toml <unnamed
cmp job.toml again.toml
sed 's/$/\r/' unnamed | iconv -t UTF-16 >windows
expect 0 "[parallel]" import windows
cmp job.toml out

expect 2 "rackcast import" run "$fixtures/json/gpt2.json"
expect 2 "of no kind" import job.toml
: >empty
expect 2 "is empty" import empty
gzip -c unnamed >packed
expect 2 "compressed" import packed
expect 2 "over 64 MiB" import /dev/zero
expect 2 "would overwrite" import unnamed --output unnamed
expect 0 "Stored with release 0.1" run "$fixtures/release-0.1/result.json"

log=$fixtures/nccl-tests/two-slow-nodes.log
expect 0 '"falls_short": true' calibrate "$flagship" "$log" --output own.toml --json
sed 's/^format = 1/format = 2/' own.toml >later.toml
expect 2 "has format 2" run "$flagship" --set software.calibration=later.toml

# A file is replaced whole, keeps its mode, and stays as it was if the new one cannot be written.
chmod 600 own.toml
ln -s own.toml link.toml
expect 0 "falls short" calibrate "$flagship" "$log" --output link.toml
[ -L link.toml ] && [ "$(stat -c %a own.toml)" = 600 ] || fail "the link or the mode was lost"
cp own.toml before.toml
status=0
message=$(ulimit -f 0 && "$rackcast" import unnamed --output own.toml 2>&1) || status=$?
[[ $status = 2 && $message = *"cannot write own.toml"* ]] || fail "a full disk gave $status: $message"
cmp own.toml before.toml
[ -z "$(find . -name '*.part')" ] || fail "a partial file was left"
expect 2 "No space left" import unnamed --output /dev/full
expect 2 "cannot write" import unnamed --output no/such/folder.toml

# The reader has gone before the first byte is written.
mkfifo pipe
exec 3<>pipe 4>pipe 3<&-
status=0
"$rackcast" import unnamed >&4 2>err || status=$?
[ "$status" = 2 ] && grep -q "standard output" err || fail "a closed pipe gave $status"
