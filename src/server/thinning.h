/* Gathers the events of sources that are too loud into one run for each cog, with their count, their mean,
 * and their peak with its note. No I/O; one thread at a time. */
#pragma once

#include "wire/events.h"

/* The events and their names last for the call. */
typedef void thinning_sink(void *context, const struct events *events, int64_t now_ns);

struct thinning;

/* NULL without memory. */
struct thinning *thinning_new(thinning_sink *sink, void *context, uint64_t seed);
void thinning_free(struct thinning *thinning);

/* Returns whether they began a new run, which may have sent another to the sink to make room. */
bool thinning_add(struct thinning *thinning, const struct events *events, int64_t now_ns);

/* Sends the runs that should wait no longer. Call it after each round of datagrams, and every 50 ms. */
void thinning_release(struct thinning *thinning, int64_t now_ns);
void thinning_release_all(struct thinning *thinning, int64_t now_ns);
