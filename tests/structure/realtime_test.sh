#!/bin/sh
# The engine, dsp, effects and the server's libprocess call nothing that is unfit for the process callback.
set -eu

here=$(dirname "$0")
# shellcheck source=tests/structure/expect.sh
. "$here/expect.sh"

check() {
	symbols=$(for archive; do ${NM:?} -A -P "$archive" || exit; done) || return
	printf '%s\n' "$symbols" | awk -f "$here/realtime.awk"
}

expect_rejection "no objects" check
expect_rejection "allocates.o]: malloc is unfit" check .libs/liballocates.a

# shellcheck disable=SC2086 # a list
check ${realtime_archives:?}
