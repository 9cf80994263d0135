/* A table of fixed size, whose records are found by a hash of their name in a bounded number of steps. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A record lies within this many places of its key. */
enum { ROSTER_STEPS = 24 };

#define ROSTER_IN_USE (UINT64_C(1) << 63)

/* The start of every record. */
struct roster_entry {
	uint64_t key; /* 0 in a place that was never used */
	int64_t first_ns, last_ns;
};

struct roster {
	char *records;
	size_t n_places, record_size;
};

/* n_places is a power of two, and twice what it should hold. False without memory. */
bool roster_init(struct roster *roster, size_t n_places, size_t record_size);
void roster_release(struct roster *roster);

/* Finds a record, or adds one of zeros, and notes the time. With no room it replaces one that was seen once,
 * else one long idle, else it returns NULL. */
void *roster_claim(struct roster *roster, uint64_t key, int64_t ns);

/* Puts a record of zeros in the place of one that is within ROSTER_STEPS of the key. */
void roster_replace(const struct roster *roster, struct roster_entry *entry, uint64_t key, int64_t ns);

static inline void *roster_at(const struct roster *roster, size_t place)
{
	return roster->records + (place & (roster->n_places - 1)) * roster->record_size;
}

/* Its record, or the unused place where that belongs, or NULL. */
static inline struct roster_entry *roster_seek(const struct roster *roster, uint64_t key)
{
	for (size_t step = 0; step < ROSTER_STEPS; step++) {
		struct roster_entry *entry = roster_at(roster, key + step);

		if (!entry->key || entry->key == (key | ROSTER_IN_USE))
			return entry;
	}
	return NULL;
}

/* NULL if it is not there. */
static inline void *roster_find(const struct roster *roster, uint64_t key)
{
	struct roster_entry *entry = roster_seek(roster, key);

	return entry && entry->key ? entry : NULL;
}
