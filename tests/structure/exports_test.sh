#!/bin/sh
# Pins libearshot's binary interface. A name may be added, here and in debian/libearshot0.symbols;
# removing or changing one takes a new soname. The preload library exports only what it stands in for.
set -eu
export LC_ALL=C

# shellcheck source=tests/structure/expect.sh
. "$(dirname "$0")/expect.sh"

soname=libearshot.so.0
interface="EARSHOT_0.2
earshot_close
earshot_emit
earshot_emit_duration
earshot_emit_share
earshot_emit_size
earshot_log2_corrections
earshot_open
earshot_register
earshot_register_detail
earshot_tallies"
# For the sanitizer's runtime, and for libearshot in the same process.
not_hooks="__asan_default_options
earshot_preload_at_end
earshot_preload_ignore"

exports() {
	${NM:?} -D -P --defined-only "$1" | sed 's/[@ ].*//' | sort -u
}

# check_within WHAT NAMES ALLOWED
check_within() {
	[ -n "$2" ] || { echo "$1: no names" && return 1; }
	strays=$(echo "$2" | grep -vxF "$3") || return 0
	echo "$1: $strays"
	return 1
}

check_soname() {
	found=$(${OBJDUMP:?} -p "$1" | awk '$1 == "SONAME" { print $2 }')
	[ "$found" = "$soname" ] || { echo "the soname is \"$found\", not $soname" && return 1; }
}

libc=$(${CC:?} -print-file-name=libc.so.6)
expect_rejection '"libc.so.6", not' check_soname "$libc"
expect_rejection malloc check_within exported "$(exports "$libc")" "$interface"
expect_rejection "no names" check_within exported "" "$interface"

check_soname .libs/libearshot.so
check_within "exported, but not in the interface" "$(exports .libs/libearshot.so)" "$interface"
check_within "no longer exported" "$interface" "$(exports .libs/libearshot.so)"
if [ -n "${preload-}" ]; then
	check_within "exported by $preload, but not a hook" "$(exports "$preload")" "$(exports "$libc" && echo "$not_hooks")"
fi
