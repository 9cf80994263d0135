/* Something that has happened several times: whether it keeps a period, and how large it usually is. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

/* One time that it happened. */
struct occurrence {
	int64_t at_ns;
	double seconds;
	double doublings; /* the base 2 logarithm of its size */
};

/* Starts as zeros. */
struct recurrence {
	uint32_t n_times, n_intervals;
	int64_t first_ns, last_ns;
	double period_s, period_variance;
	double seconds_max, doublings_max;
	double doublings, doublings_variance;
};

void recurrence_add(struct recurrence *recurrence, const struct occurrence *occurrence);

/* It has kept its period twice at least. */
bool recurrence_is_regular(const struct recurrence *recurrence);

/* It has done so for long enough that a departure is news. */
bool recurrence_is_established(const struct recurrence *recurrence);

/* Whether the time is a whole number of periods after the last, or before it. */
bool recurrence_is_on_time(const struct recurrence *recurrence, int64_t ns);

/* Whether it is no larger and no longer than one might expect. The bounds are tight once it is established.
 */
bool recurrence_covers(const struct recurrence *recurrence, const struct occurrence *occurrence);

/* Whether an established one should have come by now, given when anything like it last did. */
bool recurrence_is_overdue(const struct recurrence *recurrence, int64_t last_ns, int64_t now_ns);

/* Whether it began about as soon after that time as it would if it had always been going on. */
bool recurrence_is_routine(const struct recurrence *recurrence, int64_t known_ns);
