#include "server/intake/senders.h"

#include "base/random.h"

#include <stdlib.h>
#include <sys/queue.h>

struct entry {
	struct sender sender;
	uint64_t id;
	bool is_repeated;
	LIST_ENTRY(entry) in_bucket;
	TAILQ_ENTRY(entry) by_age;
};

TAILQ_HEAD(entry_queue, entry);
LIST_HEAD(entry_bucket, entry);

struct senders {
	uint64_t seed;
	size_t length, n_repeated;
	struct entry_queue by_age[2]; /* indexed by is_repeated; oldest first */
	struct entry_bucket bucket[SENDERS_MAX];
	struct entry entry[SENDERS_MAX];
};

struct senders *senders_new(uint64_t seed)
{
	struct senders *senders = calloc(1, sizeof(*senders));

	if (!senders)
		return NULL;
	senders->seed = seed;
	TAILQ_INIT(&senders->by_age[false]);
	TAILQ_INIT(&senders->by_age[true]);
	return senders;
}

void senders_free(struct senders *senders)
{
	free(senders);
}

static void enqueue(struct senders *senders, struct entry *entry)
{
	TAILQ_INSERT_TAIL(&senders->by_age[entry->is_repeated], entry, by_age);
	senders->n_repeated += entry->is_repeated;
}

static void dequeue(struct senders *senders, struct entry *entry)
{
	TAILQ_REMOVE(&senders->by_age[entry->is_repeated], entry, by_age);
	senders->n_repeated -= entry->is_repeated;
}

static struct entry *make_room(struct senders *senders)
{
	if (senders->length < SENDERS_MAX)
		return &senders->entry[senders->length++];

	/* Newcomers keep a quarter of the places, or the senders of the past would leave them only one. */
	struct entry *entry = TAILQ_FIRST(&senders->by_age[senders->n_repeated > SENDERS_MAX / 4 * 3]);

	dequeue(senders, entry);
	LIST_REMOVE(entry, in_bucket);
	return entry;
}

struct sender *senders_find(struct senders *senders, uint64_t id)
{
	struct entry_bucket *bucket = &senders->bucket[random_mix(id ^ senders->seed) % SENDERS_MAX];
	struct entry *entry = LIST_FIRST(bucket);

	while (entry && entry->id != id)
		entry = LIST_NEXT(entry, in_bucket);
	if (entry) {
		dequeue(senders, entry);
		entry->is_repeated = true;
	} else {
		entry = make_room(senders);
		*entry = (struct entry){ .id = id };
		LIST_INSERT_HEAD(bucket, entry, in_bucket);
	}
	enqueue(senders, entry);
	return &entry->sender;
}
