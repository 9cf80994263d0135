/* One source's events since they were last forwarded, merged by type. */
#pragma once

#include "base/clock.h"
#include "wire/batch.h"
#include "wire/run_sum.h"

/* The type, or the source, that takes in events whose own name there is no room for. */
#define RELAY_OTHER "relay.other"

/* A type keeps its place for this long after its last event. */
#define SUMMARY_KEEP_NS (3 * NS_PER_S)

enum {
	SUMMARY_TYPES_MAX = 1024,
	/* Once all summaries together have this many types, */
	SUMMARY_POOL_MAX = 131072,
	/* each may still have this many. */
	SUMMARY_TYPES_ASSURED = 8,
};

struct tally {
	struct text type; /* first, for text_compare() */
	struct tally *next;
	struct run_sum sum;
	int64_t heard_ns;
	int64_t time_ns;  /* of the latest event, as near as is known */
	uint32_t span_ns; /* the longest that the events came in */
	char *note;
	uint8_t note_length, note_room;
	char name[];
};

/* Starts as zeros, but for n_pooled. */
struct summary {
	size_t *n_pooled; /* the types of all summaries */
	size_t n_types;
	void *tree;
	struct tally *first;
};

enum summary_fate { SUMMARY_KEPT, SUMMARY_RENAMED, SUMMARY_NO_MEMORY };

/* Merges in a run whose span has just ended. */
enum summary_fate summary_add(struct summary *summary, const struct wire_run *run, uint32_t span_ns,
                              int64_t now_ns);

/* The tally as a run without ticks, which borrows from it. */
struct wire_run tally_run(const struct tally *tally);

/* Zeroes every tally, and frees those that have been idle for SUMMARY_KEEP_NS. */
void summary_empty(struct summary *summary, int64_t now_ns);

/* Frees every tally. */
void summary_clear(struct summary *summary);
