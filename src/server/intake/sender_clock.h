/* When one sender's batches sound: a constant time after they happened, on this host's clock. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

/* The extreme of what was seen lately, over one window or two. */
struct recent {
	int64_t window_start_ns;
	int64_t value[2];
	uint32_t n_values; /* in the window under way */
};

/* Starts as zeros. */
struct sender_clock {
	bool is_set, has_interval, is_late;
	uint64_t offset_ns; /* local time less the sender's, modulo 2^64 */
	int64_t interval_ns;
	int64_t last_arrival_ns;
	struct recent least_transit, longest_span;
	int64_t late_since_ns, least_late_transit_ns;
	struct {
		uint64_t start_ns;
		int64_t span_ns, previous_span_ns;
		int64_t arrival_ns; /* of its latest part, which a heartbeat is not */
		bool is_first;
	} flush; /* datagrams that were sent together */
};

struct batch_timing {
	uint64_t start_ns; /* on the sender's clock */
	uint32_t span_ns;
	bool has_events;
	int64_t arrival_ns;
};

/* Returns when the start of the batch is due to sound, which may have passed. */
int64_t sender_clock_place(struct sender_clock *clock, const struct batch_timing *batch, int64_t delay_ns);

/* The same for a batch whose arrival says nothing of the clock. Without a clock yet, it is the arrival. */
int64_t sender_clock_guess(const struct sender_clock *clock, const struct batch_timing *batch,
                           int64_t delay_ns);
