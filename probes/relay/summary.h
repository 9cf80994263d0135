/* One source's events since they were last forwarded, merged by type and detail. */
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
	/* Once the details of all summaries take this many bytes, a new one's events keep only their type. */
	SUMMARY_DETAILS_SIZE_MAX = 32 << 20,
};

/* What all summaries hold together. */
struct summary_pool {
	size_t n_types, details_size;
};

/* A type's events without a detail, or those of one detail. */
struct summary_entry {
	struct text type; /* first, for text_compare() */
	struct text detail;
	enum unit unit;
	struct summary_entry *next;
	struct summary_details *details; /* a type's, or NULL */
	struct summary_entry **place;    /* a detail's among those, unless it has lost it */
	struct run_sum sum;
	int64_t heard_ns;
	int64_t time_ns;  /* of the latest event, as near as is known */
	uint32_t span_ns; /* the longest that the events came in */
	char *note;
	uint8_t note_length, note_room;
	char name[];
};

/* Starts as zeros, but for pool. */
struct summary {
	struct summary_pool *pool;
	size_t n_types;
	void *tree;
	struct summary_entry *first; /* a detail comes before its type */
};

enum summary_result { SUMMARY_KEPT, SUMMARY_RENAMED, SUMMARY_NO_MEMORY };

/* Merges in a run whose span has just ended. */
enum summary_result summary_add(struct summary *summary, const struct wire_run *run, uint32_t span_ns,
                                int64_t now_ns);

/* The entry as a run without ticks, which borrows from it. */
struct wire_run summary_entry_run(const struct summary_entry *entry);

/* Zeroes every entry, and frees those that have been idle for SUMMARY_KEEP_NS. */
void summary_empty(struct summary *summary, int64_t now_ns);

/* Frees every entry. */
void summary_clear(struct summary *summary);
