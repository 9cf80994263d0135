/* What "earshot ctl stats" counts, in its order. All saturate. In /stats the delay follows these ten, so a
 * new one would have to go after that. */
#pragma once

#include "base/macros.h"

enum counter {
	COUNT_RECEIVED,
	COUNT_PLAYED,
	COUNT_DROPPED,
	COUNT_LATE,
	COUNT_INVALID,
	COUNT_LOST,
	COUNT_DUPLICATES,
	COUNT_XRUNS,
	COUNT_THINNED,
	COUNT_OVERRUNS,
	N_COUNTERS,
};

struct counters {
	uint64_t of[N_COUNTERS];
};

static inline const char *counter_name(enum counter counter)
{
	static const char *const names[N_COUNTERS] = {
		"received", "played",     "dropped", "late",    "invalid",
		"lost",     "duplicates", "xruns",   "thinned", "overruns",
	};

	return names[counter];
}

static inline void counters_add(struct counters *counters, enum counter counter, uint64_t count)
{
	counters->of[counter] = saturating_add(counters->of[counter], count);
}
