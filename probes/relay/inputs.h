/* The senders that a relay hears: probes, and the relays before it. */
#pragma once

#include "base/hash_table.h"
#include "wire/liveness.h"
#include "wire/sequence.h"

#include <sys/queue.h>

enum { INPUTS_MAX = 65536, INPUTS_OF_SOURCE_MAX = 1024 };

/* The live inputs of one source. Starts as zeros. */
struct input_group {
	LIST_HEAD(, input) members;
	int length;
};

struct input {
	struct input_group *group; /* NULL while retired */
	LIST_ENTRY(input) in_group;
	struct liveness liveness;
	uint64_t id;
	struct hash_link link;
	TAILQ_ENTRY(input) in_retired;
	bool has_left;
	uint64_t goodbye_ns;   /* on its own clock */
	int64_t gap_period_ns; /* the start of the period that last saw it leave a gap, */
	uint32_t first_gap;    /* and the first number missed in that period */
	struct sequence sequence;
};

struct inputs *inputs_new(uint64_t seed);
void inputs_free(struct inputs *inputs); /* once all are retired */

/* A new input starts retired. It may take the place of the one that has been retired longest, and never that
 * of a live one. Returns NULL if all are live. */
struct input *inputs_find(struct inputs *inputs, uint64_t id);

/* Moves the input to that group, unless it is full. */
void inputs_join(struct inputs *inputs, struct input *input, struct input_group *group);

/* Takes it out of its group. It is remembered while there is room, so that its duplicates and gaps show. */
void inputs_retire(struct inputs *inputs, struct input *input);
