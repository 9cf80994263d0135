/* The monotonic clock, in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline int64_t clock_ns_of(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline struct timespec clock_timespec_of(int64_t ns)
{
	return (struct timespec){ .tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S };
}

static inline int64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return clock_ns_of(now);
}

static inline int64_t clock_now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

/* The wall clock less the monotonic one. A reading that was interrupted is made again. */
static inline int64_t clock_wall_offset_ns(void)
{
	for (int tries = 3;; tries--) {
		const int64_t before_ns = clock_now_ns();
		const int64_t offset_ns = clock_read_ns(CLOCK_REALTIME) - before_ns;

		if (!tries || clock_now_ns() - before_ns < NS_PER_MS)
			return offset_ns;
	}
}

/* Whether two such offsets differ by more than reading two clocks in turn explains. */
static inline bool clock_is_step(int64_t offset_ns, int64_t other_ns)
{
	return offset_ns > other_ns + 50 * NS_PER_MS || offset_ns < other_ns - 50 * NS_PER_MS;
}

/* Returns 0, or -EINTR if a signal handler ran first. */
static inline int clock_sleep_until(int64_t ns)
{
	const struct timespec until = clock_timespec_of(ns);

	return -clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}
