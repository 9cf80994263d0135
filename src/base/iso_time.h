/* The parts of an ISO 8601 time. Each reader removes its part from text; after false, text is of no use. */
#pragma once

#include "base/text.h"

#include <stdint.h>
#include <time.h>

/* 2024-05-01, 2024/5/1 or 20240501: a day that exists. */
bool iso_time_read_date(struct text *text, struct tm *time);

/* 12:00:00, 9:30, 120000 or 1200. */
bool iso_time_read_clock(struct text *text, struct tm *time);

/* .25 or ,25, or else 0. *step comes as the units in a second, and leaves as the last counted digit's worth.
 */
int64_t iso_time_read_fraction(struct text *text, int64_t *step);

/* Z, UTC, GMT, +02:00, +0200 or +02. */
bool iso_time_read_zone(struct text *text, long *utc_offset_s);

/* As timegm(), which would cost more than all the rest of a row of CSV. tm_mon is from 0 to 12. */
int64_t iso_time_seconds(const struct tm *time);
