/* The time that a line says it was written. */
#pragma once

#include "base/text.h"

#include <stdint.h>

struct stamp {
	int64_t us;
	int64_t step_us; /* what its last digit is worth */
};

/* What a stamp may leave out. */
struct calendar {
	int year;
	long utc_offset_s;
};

/* Finds the first date with a time, or else a time or a number of seconds at the very start. */
bool stamp_find(struct stamp *stamp, struct text text, const struct calendar *calendar);

/* From 1 for "Jan", or 0. */
int stamp_month_of(struct text word);

/* "Jan" or "Mon" and their like. */
bool stamp_is_calendar_word(struct text word);
