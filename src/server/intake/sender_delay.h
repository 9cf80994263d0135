/* How much longer than --delay one sender's events wait. It grows in a step when batches keep coming late,
 * and shrinks in small ones. In between it stands still, since any change bends the rhythm. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

/* Starts as zeros. */
struct sender_delay {
	int64_t extra_ns;
	int n_misses; /* separate times that it was late, since first_miss_ns */
	int n_timely; /* batches since then; saturates */
	int64_t first_miss_ns, last_miss_ns;
	int64_t most_late_ns; /* in those */
	int64_t calm_since_ns;
	int64_t least_early_ns; /* since then */
};

/* Takes by how much a batch missed its time under the present extra_ns, which is negative if it was early.
 * Returns the change in extra_ns, which holds for that batch already. */
int64_t sender_delay_follow(struct sender_delay *delay, int64_t late_ns, int64_t extra_max_ns,
                            int64_t now_ns);
