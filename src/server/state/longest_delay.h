/* The longest delay that any sender has had in the last few seconds, for the stats. */
#pragma once

#include "base/clock.h"
#include "base/macros.h"

/* A sender is heard at least once a second, so in every window. */
#define LONGEST_DELAY_WINDOW_NS (2 * NS_PER_S)

/* Starts as zeros. */
struct longest_delay {
	int64_t window;
	int64_t in_window_ns, before_ns;
};

static inline int64_t longest_delay_get(const struct longest_delay *longest, int64_t now_ns)
{
	const int64_t age = now_ns / LONGEST_DELAY_WINDOW_NS - longest->window;

	return age > 1 ? 0 : MAX(longest->in_window_ns, age == 1 ? 0 : longest->before_ns);
}

static inline void longest_delay_add(struct longest_delay *longest, int64_t delay_ns, int64_t now_ns)
{
	const int64_t window = now_ns / LONGEST_DELAY_WINDOW_NS;

	if (window > longest->window)
		*longest =
			(struct longest_delay){ window, 0,
			                        window == longest->window + 1 ? longest->in_window_ns : 0 };
	longest->in_window_ns = MAX(longest->in_window_ns, delay_ns);
}
