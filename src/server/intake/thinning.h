/* Gathers the events of sources that are too loud into one run for each cog and detail, with their count,
 * their mean, and their peak with its note. No I/O; one thread at a time. */
#pragma once

#include "wire/events.h"

/* The events and their names last for the call. */
typedef void thinning_sink(void *context, const struct events *events, int64_t now_ns);

/* Roughly in proportion to the processor's time. So many cogs as overflow the table also overflow the caches.
 */
enum thinning_cost { THINNING_JOINED = 1, THINNING_OPENED = 8, THINNING_DISPLACED = 40 };

struct thinning;

/* NULL without memory. */
struct thinning *thinning_new(thinning_sink *sink, void *context, uint64_t seed);
void thinning_free(struct thinning *thinning);

/* Returns what that cost. To make room it may send another run to the sink. */
enum thinning_cost thinning_add(struct thinning *thinning, const struct events *events, int64_t now_ns);

/* Sends the runs that should wait no longer. Call it after each round of datagrams, and every 50 ms. */
void thinning_release(struct thinning *thinning, int64_t now_ns);
void thinning_release_all(struct thinning *thinning, int64_t now_ns);
