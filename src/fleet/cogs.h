/* Every cog that has been heard lately, in bounded memory. A run's cog is looked up here and compared with
 * its peers once, and the observation then goes to each consumer. No I/O; one thread at a time. */
#pragma once

#include "base/hash_table.h"
#include "fleet/peers.h"

#include <sys/queue.h>

enum { COGS_MAX = 131072 };

struct cog {
	struct text type, source;
	uint32_t index;  /* its place for as long as it is tracked, or COGS_MAX if there was no room */
	uint64_t serial; /* from 1, and never reused: tells it from the cog that had its place before */
	uint64_t count;
	int64_t last_ns;                       /* when its latest events were observed */
	int64_t first_event_ns, last_event_ns; /* when they started */
	bool is_repeated;                      /* seen at more than one time */
	struct fleet_member member;

	/* The table's. */
	struct {
		int64_t start_ns;
		uint64_t count_at_start;
	} window[2];
	struct hash_link link;
	TAILQ_ENTRY(cog) by_age;
};

/* Lasts until the next cogs_observe(). */
struct observation {
	struct tick_group ticks;
	const struct cog *cog; /* NULL if there were no events */
	struct verdict verdict;
};

/* Where a cog was last found, for a caller who can tell that the next events are its too. Starts as zeros. */
struct cog_hint {
	uint64_t serial;
	uint32_t index;
};

struct cogs;

/* The seed keeps a sender from choosing names that collide, and has no other effect. NULL without memory. */
struct cogs *cogs_new(uint64_t seed);
void cogs_free(struct cogs *cogs);

/* Finds or adds the cog, counts the events for it, and compares it with its peers. A full table recycles the
 * longest idle, and gives a newcomer time to be seen again. If all are busy, the cog is not tracked. The
 * observation starts as zeros, but for its ticks. hint may be NULL. */
void cogs_fill_observation(struct cogs *cogs, struct observation *observation, struct cog_hint *hint,
                           int64_t now_ns);

/* The same for ticks that are not in an observation yet. The copies cost as much as the look-up. */
static inline struct observation cogs_observe(struct cogs *cogs, struct tick_group ticks, int64_t now_ns)
{
	struct observation observation = { .ticks = ticks };

	cogs_fill_observation(cogs, &observation, NULL, now_ns);
	return observation;
}

/* For a tracked cog whose source was still heard at ns: odd if its peers have gone on and it has not. */
struct verdict cogs_observe_silence(struct cogs *cogs, size_t index, int64_t ns);

/* If the batch is a relay's totals, the sources behind it become peers of their type's cogs. Call it before
 * taking the batch's runs. */
void cogs_merge_share(struct cogs *cogs, const struct wire_batch *batch, int64_t start_ns);

/* NULL if it is not tracked. */
const struct cog *cogs_find(const struct cogs *cogs, struct text type, struct text source);

size_t cogs_length(const struct cogs *cogs);
const struct cog *cogs_at(const struct cogs *cogs, size_t index);
const struct fleet *cogs_fleet(const struct cogs *cogs);

static inline bool cog_is_tracked(const struct cog *cog)
{
	return cog->index < COGS_MAX;
}

/* Events a second, over the last second or two, or the last few events if they are rarer. */
double cog_rate(const struct cog *cog, int64_t now_ns);
