/* The levels of StatsD gauges, which a signed value moves. One thread at a time. */
#pragma once

#include "base/text.h"
#include "wire/statsd.h"

#include <stdint.h>

enum { STATSD_GAUGES_MAX = 1 << 16 };

/* Starts as zeros. When it is crowded, a new gauge takes the place of another, which starts again from 0. */
struct statsd_gauges {
	struct statsd_gauge {
		uint64_t key; /* 0 for a free slot */
		double level;
	} slot[STATSD_GAUGES_MAX];
};

/* Sets or moves a gauge. Returns the sample that would have set it to its new level, but for the value's
 * text. */
struct statsd_sample statsd_gauges_apply(struct statsd_gauges *gauges, struct text source,
                                         const struct statsd_sample *sample);
