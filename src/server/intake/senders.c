#include "server/intake/senders.h"

#include "base/hash_table.h"
#include "base/random.h"

#include <stdlib.h>
#include <sys/queue.h>

struct entry {
	struct sender sender;
	bool is_repeated;
	struct hash_link link; /* no two identities have the same hash */
	TAILQ_ENTRY(entry) by_age;
};

TAILQ_HEAD(entry_queue, entry);

struct senders {
	uint64_t seed;
	size_t n_repeated;
	struct entry_queue by_age[2]; /* indexed by is_repeated; oldest first */
	struct hash_table by_id;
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
	if (senders)
		hash_table_release(&senders->by_id);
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
	if (senders->by_id.length < SENDERS_MAX)
		return &senders->entry[senders->by_id.length];

	/* Newcomers keep a quarter of the places, or the senders of the past would leave them only one. */
	struct entry *entry = TAILQ_FIRST(&senders->by_age[senders->n_repeated > SENDERS_MAX / 4 * 3]);

	dequeue(senders, entry);
	hash_table_remove(&senders->by_id, &entry->link);
	return entry;
}

struct sender *senders_find(struct senders *senders, uint64_t id)
{
	const uint64_t hash = random_mix(id ^ senders->seed);
	struct entry *entry = HASH_FIRST(&senders->by_id, struct entry, hash);

	if (entry) {
		dequeue(senders, entry);
		entry->is_repeated = true;
	} else {
		entry = make_room(senders);
		*entry = (struct entry){ 0 };
		hash_table_add(&senders->by_id, &entry->link, hash);
	}
	enqueue(senders, entry);
	return &entry->sender;
}

int64_t sender_place(struct sender *sender, const struct batch_timing *batch, struct delay_range range,
                     int64_t now_ns)
{
	const int64_t due_ns =
		sender_clock_place(&sender->clock, batch, range.least_ns + sender->delay.extra_ns);

	/* Nobody hears that a heartbeat is late. */
	if (!batch->has_events && due_ns < now_ns)
		return due_ns;
	return due_ns +
	       sender_delay_follow(&sender->delay, now_ns - due_ns, range.most_ns - range.least_ns, now_ns);
}
