/* Puts any number of events in order of time in a fixed amount of memory. Equal times keep their order.
 * What does not fit goes through a nameless file in $TMPDIR. */
#pragma once

#include "base/problem.h"
#include "wire/events.h"

enum { SORTER_SIZE_MIN = 4096, SORTER_SIZE = 8 << 20 };

struct sorter;

/* Holds size bytes of events, and uses up to four times that. NULL without memory. */
struct sorter *sorter_new(size_t size);
void sorter_free(struct sorter *sorter);

/* Add all, at times from 0, then finish, then take them. These two return 0 or -errno. */
int sorter_add(struct sorter *sorter, const struct events *events, struct problem *problem);
int sorter_finish(struct sorter *sorter, struct problem *problem);

/* Returns 1, 0 at the end, or -errno. The names are good until the next call. */
int sorter_next(struct sorter *sorter, struct events *events, struct problem *problem);

/* Starts again from the first. Returns 0 or -errno. */
int sorter_rewind(struct sorter *sorter, struct problem *problem);
