/* The senders that a relay hears: probes, and the relays before it. */
#pragma once

#include "base/hash_table.h"
#include "wire/liveness.h"
#include "wire/sequence.h"

#include <sys/queue.h>

enum { FEEDERS_MAX = 65536, FEEDERS_OF_SOURCE_MAX = 1024 };

/* The live feeders of one source. Starts as zeros. */
struct crowd {
	LIST_HEAD(, feeder) members;
	int length;
};

struct feeder {
	struct crowd *crowd; /* NULL while retired */
	LIST_ENTRY(feeder) in_crowd;
	struct liveness liveness;
	uint64_t id;
	struct hash_link link;
	TAILQ_ENTRY(feeder) in_retirement;
	bool has_left;
	uint64_t goodbye_ns;   /* on its own clock */
	int64_t gap_period_ns; /* the start of the period that last saw it leave a gap, */
	uint32_t first_gap;    /* and the first number missed in that period */
	struct sequence sequence;
};

struct feeders *feeders_new(uint64_t seed);
void feeders_free(struct feeders *feeders); /* once all are retired */

/* A new feeder starts retired. It may take the place of the one that has been retired longest, and never that
 * of a live one. Returns NULL if all are live. */
struct feeder *feeders_find(struct feeders *feeders, uint64_t id);

/* Moves the feeder to that crowd, unless it is full. */
void feeders_enlist(struct feeders *feeders, struct feeder *feeder, struct crowd *crowd);

/* Takes it out of its crowd. It is remembered while there is room, so that its duplicates and gaps show. */
void feeders_retire(struct feeders *feeders, struct feeder *feeder);
