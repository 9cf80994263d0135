# Reads "nm -A -P" over a set of objects. Names each symbol that they take from outside the set, unless it is
# known never to allocate, lock or make a system call.

function allow(pattern) {
	allowed = allowed (allowed ? "|" : "") pattern
}

BEGIN {
	allow("(__)?mem(cpy|move|set)(_chk)?|memcmp|bcmp|strn?cmp|strlen")
	allow("(a?sin|a?cos|a?tan|atan2|sincos|sinh|cosh|tanh|exp|exp2|exp10|expm1|log|log2|log10|log1p)f?")
	allow("(pow|sqrt|cbrt|hypot|fabs|fmin|fmax|fma|fmod|copysign|ldexp|frexp)f?")
	allow("(floor|ceil|trunc|l?l?round|l?l?rint|nearbyint)f?")
	allow("__assert_fail|jack_ringbuffer_(read|write)")
	# What compilers add: linkage, stack protection, choice of instruction set, wide arithmetic.
	allow("_GLOBAL_OFFSET_TABLE_|\\.TOC\\.|__stack_chk_(fail|fail_local|guard)|__cpu_(model|features2|indicator_init)")
	allow("__(aarch64|aeabi)_.*|__u?(div|mod|divmod)[dt]i[34]|__(fix|float)[a-z]*|__popcount[sd]i2")
	# What instrumented builds add.
	allow("__(asan|tsan|ubsan|sanitizer|sancov|gcov)_.*|__(start|stop)_(__sancov|asan)_.*")
}

$3 ~ /^[Uvw]$/ {
	callers[$2] = callers[$2] " " $1
	next
}

$3 ~ /^[A-Zi]$/ {
	defined[$2] = 1
	n_defined++
}

END {
	if (!n_defined) {
		print "no objects to check"
		exit 1
	}
	for (symbol in callers)
		if (!(symbol in defined) && symbol !~ "^(" allowed ")$") {
			print substr(callers[symbol], 2) " " symbol " is unfit for the process callback"
			offended = 1
		}
	exit offended
}
