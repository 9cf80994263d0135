/* Between a score's time and the wall clock, which may have been stepped on the way. */
#pragma once

#include "base/text.h"

#include <stdint.h>

enum { WALL_CLOCK_STEPS_MAX = 256 };

/* Starts as zeros, which knows no time. */
struct wall_clock {
	size_t n_steps;
	struct {
		int64_t ns;        /* from then on; the first holds from the start */
		int64_t offset_ns; /* the score's time plus this is the time since the epoch */
	} step[WALL_CLOCK_STEPS_MAX];
};

/* Readings come in order. One that shows no step is left out, and the last place takes any further steps. */
void wall_clock_note(struct wall_clock *clock, int64_t ns, int64_t epoch_ns);

/* Nanoseconds since the epoch. */
int64_t wall_clock_at(const struct wall_clock *clock, int64_t ns);

/* As a person gave it. Zeros are none. */
struct time_of_day {
	bool is_given, has_date, has_zone;
	int64_t ns; /* since the epoch, or since midnight without a date; as if in UTC without a zone */
};

/* 16:16, 16:16:45.5, or an ISO 8601 date, each with or without a zone. */
bool time_of_day_parse(struct text text, struct time_of_day *time);

/* A date and time in the local zone, counted as if in UTC, in nanoseconds since the epoch. */
int64_t time_of_day_from_local(int64_t ns);

/* In the score's time, which may be negative. Without a date, it is the first such time from from_ns to
 * to_ns, or else the nearest. A time that the clock jumped over is that of the jump. */
int64_t time_of_day_place(const struct time_of_day *time, const struct wall_clock *clock, int64_t from_ns,
                          int64_t to_ns);
