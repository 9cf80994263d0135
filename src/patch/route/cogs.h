/* Every cog that has been heard lately, in bounded memory. */
#pragma once

#include "base/text.h"
#include "fleet/peers.h"
#include "patch/preset/rules.h"
#include "patch/route/gearing.h"
#include "patch/route/voice_alloc.h"

#include <sys/queue.h>

enum { COGS_MAX = 131072 };

struct cog {
	struct text type, source;
	uint64_t count;
	int64_t last_ns;
	bool is_repeated; /* seen at more than one time */

	/* The router's. */
	uint64_t mapped_generation;
	struct mapping mapping;
	struct sound sound;
	bool is_silenced; /* by a strip */
	uint64_t group;
	struct gearing gearing;
	struct fleet_member member;
	struct voice_claim claim;

	/* The table's. */
	struct {
		int64_t start_ns;
		uint64_t count_at_start;
	} window[2];
	uint64_t hash;
	uint32_t index;
	LIST_ENTRY(cog) in_bucket;
	TAILQ_ENTRY(cog) by_age;
	char names[];
};

struct cogs;

/* The seed keeps a sender from choosing names that collide. NULL without memory. */
struct cogs *cogs_new(uint64_t seed);
void cogs_free(struct cogs *cogs);

/* Finds or adds a cog, and counts events for it. When the table is full it recycles a cog that was seen once,
 * else the longest idle; if all are busy it returns NULL. The cog lasts until the next call. */
struct cog *cogs_count(struct cogs *cogs, struct text type, struct text source, uint64_t count,
                       int64_t now_ns);

/* NULL if it is not tracked. */
const struct cog *cogs_find(const struct cogs *cogs, struct text type, struct text source);

/* A cog keeps its index for as long as it is tracked. */
size_t cogs_length(const struct cogs *cogs);
const struct cog *cogs_at(const struct cogs *cogs, size_t index);

/* Events a second, over the last second or two, or the last few events if they are rarer. */
double cog_rate(const struct cog *cog, int64_t now_ns);
