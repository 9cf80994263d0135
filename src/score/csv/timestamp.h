/* Times as files hold them: seconds from the start, epoch numbers and ISO 8601 dates. */
#pragma once

#include "base/clock.h"
#include "score/csv/decimal.h"

/* Times of different bases cannot be put in order. */
enum time_base { TIME_FROM_ZERO, TIME_EPOCH, TIME_LOCAL };

/* A unit is the power of ten that turns it into nanoseconds. */
enum time_unit { TIME_UNSTATED = -1, TIME_NS = 0, TIME_US = 3, TIME_MS = 6, TIME_S = 9 };

struct timestamp {
	int64_t ns; /* never negative */
	enum time_base base;
};

/* An unstated unit is seconds, except that an epoch time's size gives its unit away. */
bool timestamp_of_number(const struct decimal *number, enum time_unit unit, struct timestamp *out);

/* 2024-05-01T12:00:00.25+02:00 and its usual variations, from 1970 to 2261. */
bool timestamp_of_date(struct text text, struct timestamp *out);
