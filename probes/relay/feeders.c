#include "probes/relay/feeders.h"

#include "base/random.h"

#include <stdlib.h>

LIST_HEAD(feeder_bucket, feeder);

struct feeders {
	uint64_t seed;
	size_t length;
	TAILQ_HEAD(, feeder) retired; /* oldest first */
	struct feeder_bucket bucket[FEEDERS_MAX];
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
	free(feeders);
}

static struct feeder *find_place(struct feeders *feeders)
{
	struct feeder *fresh = feeders->length < FEEDERS_MAX ? malloc(sizeof(*fresh)) : NULL;

	if (fresh) {
		feeders->length++;
		return fresh;
	}

	struct feeder *oldest = TAILQ_FIRST(&feeders->retired);

	if (oldest) {
		TAILQ_REMOVE(&feeders->retired, oldest, in_retirement);
		LIST_REMOVE(oldest, in_bucket);
	}
	return oldest;
}

struct feeder *feeders_find(struct feeders *feeders, uint64_t id)
{
	struct feeder_bucket *bucket = &feeders->bucket[random_mix(id ^ feeders->seed) % FEEDERS_MAX];
	struct feeder *feeder;

	for (feeder = LIST_FIRST(bucket); feeder; feeder = LIST_NEXT(feeder, in_bucket))
		if (feeder->id == id)
			return feeder;
	feeder = find_place(feeders);
	if (!feeder)
		return NULL;
	*feeder = (struct feeder){ .id = id };
	LIST_INSERT_HEAD(bucket, feeder, in_bucket);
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
