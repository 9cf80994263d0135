#!/bin/sh
# run.sh NAME: runs one fuzz target, from the build directory.
# By default the run is short and seeded. With FUZZ_SECONDS it lasts that long, and builds on earlier runs.
# It starts from the inputs in NAME_seeds/ and the words in NAME.dict, where those exist beside this script.
set -eu

name=$1
sources=$(dirname "$0")
findings=fuzz-findings/$name

if [ -n "${FUZZ_SECONDS-}" ]; then
	mkdir -p "$findings/corpus"
	set -- -max_total_time="$FUZZ_SECONDS" "$findings/corpus"
else
	rm -rf "$findings/short"
	mkdir -p "$findings/short"
	set -- -seed=1 -runs=100000 -max_total_time=3 "$findings/short"
fi
[ ! -d "$sources/${name}_seeds" ] || set -- "$@" "$sources/${name}_seeds"
[ ! -f "$sources/$name.dict" ] || set -- "$@" -dict="$sources/$name.dict"

if ! "tests/fuzz/${name}_fuzz" -timeout=20 -close_fd_mask=3 -artifact_prefix="$PWD/$findings/" "$@" \
	>"$findings/log" 2>&1; then
	tail -n 80 "$findings/log"
	echo "FAIL: fuzz $name"
	exit 1
fi
echo "PASS: fuzz $name: $(grep '^Done' "$findings/log")"
