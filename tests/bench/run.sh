#!/bin/sh
# run.sh BINDIR BENCHMARK...: runs each in turn, even if one fails, and then prints their RESULT lines as one table.
# A benchmark in Python is given BINDIR.
set -eu

bindir=$1
shift
log=$(mktemp)
trap 'rm -f "$log"' EXIT

for benchmark; do
	echo "== $benchmark"
	case $benchmark in
	*.py) "$benchmark" "$bindir" ;;
	*) "./$benchmark" ;;
	esac || printf 'FAILED\t%s\n' "$benchmark"
done | tee "$log" | grep --line-buffered -v '^RESULT'

awk -F '\t' '
BEGIN { print "\n| What | Beside | Measured | Target | |\n|---|---|---|---|---|" }
$1 == "RESULT" { print "| " $2 " | " $3 " | " $4 " | " $5 " | " $6 " |" }
$1 == "FAILED" { failed = failed " " $2 }
END {
	if (failed) {
		print "\nmissed a target, or failed:" failed
		exit 1
	}
}' "$log"
