/* What the kernel has counted of one type since the last reading, on all CPUs. */
#pragma once

#include "probes/trace/shared.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct reading {
	uint64_t count, level_sum;
	uint32_t peak_level;
	struct trace_peak peak; /* its number is 0 if there is none to describe */
	bool is_timed;          /* every event is among the ticks */
	struct trace_tick ticks[TRACE_TICKS];
	const struct trace_target *targets[TRACE_TICKS]; /* of each tick, or NULL; to be read at once */
};

void reading_init(struct reading *reading);

/* Takes what is new in totals, while the kernel goes on writing them. taken_sum is the caller's memory of
 * these totals, and starts at 0. targets is NULL for a type that has none. */
void reading_add(struct reading *reading, struct trace_totals *totals, const struct trace_targets *targets,
                 uint64_t *taken_sum);

float reading_quality(double level);
