#include "probes/relay/feeders.h"

#include "base/random.h"

#include <stdlib.h>

struct feeders {
	uint64_t seed;
	TAILQ_HEAD(, feeder) retired; /* oldest first */
	struct hash_table by_id;
};

struct feeders *feeders_new(uint64_t seed)
{
	struct feeders *feeders = calloc(1, sizeof(*feeders));

	if (!feeders)
		return NULL;
	feeders->seed = seed;
	TAILQ_INIT(&feeders->retired);
	return feeders;
}

void feeders_free(struct feeders *feeders)
{
	if (!feeders)
		return;
	for (struct feeder *feeder = TAILQ_FIRST(&feeders->retired), *next; feeder; feeder = next) {
		next = TAILQ_NEXT(feeder, in_retirement);
		free(feeder);
	}
	hash_table_release(&feeders->by_id);
	free(feeders);
}

static struct feeder *find_place(struct feeders *feeders)
{
	struct feeder *fresh = feeders->by_id.length < FEEDERS_MAX ? malloc(sizeof(*fresh)) : NULL;

	if (fresh)
		return fresh;

	struct feeder *oldest = TAILQ_FIRST(&feeders->retired);

	if (oldest) {
		TAILQ_REMOVE(&feeders->retired, oldest, in_retirement);
		hash_table_remove(&feeders->by_id, &oldest->link);
	}
	return oldest;
}

struct feeder *feeders_find(struct feeders *feeders, uint64_t id)
{
	const uint64_t hash = random_mix(id ^ feeders->seed);
	struct feeder *feeder = HASH_FIRST(&feeders->by_id, struct feeder, hash);

	for (; feeder; feeder = HASH_NEXT(feeder, struct feeder))
		if (feeder->id == id)
			return feeder;
	feeder = find_place(feeders);
	if (!feeder)
		return NULL;
	*feeder = (struct feeder){ .id = id };
	hash_table_add(&feeders->by_id, &feeder->link, hash);
	TAILQ_INSERT_TAIL(&feeders->retired, feeder, in_retirement);
	return feeder;
}

void feeders_enlist(struct feeders *feeders, struct feeder *feeder, struct crowd *crowd)
{
	if (feeder->crowd == crowd)
		return;
	feeders_retire(feeders, feeder);
	if (crowd->length == FEEDERS_OF_SOURCE_MAX)
		return;
	TAILQ_REMOVE(&feeders->retired, feeder, in_retirement);
	LIST_INSERT_HEAD(&crowd->members, feeder, in_crowd);
	crowd->length++;
	feeder->crowd = crowd;
}

void feeders_retire(struct feeders *feeders, struct feeder *feeder)
{
	if (feeder->crowd) {
		LIST_REMOVE(feeder, in_crowd);
		feeder->crowd->length--;
		feeder->crowd = NULL;
	} else {
		TAILQ_REMOVE(&feeders->retired, feeder, in_retirement);
	}
	TAILQ_INSERT_TAIL(&feeders->retired, feeder, in_retirement);
}
