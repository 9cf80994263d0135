/* A table of fixed size, whose records are found by a hash of their name in a bounded number of steps. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A record lies within this many places of its key. */
enum { SLOT_TABLE_STEPS = 24 };

#define SLOT_TABLE_IN_USE (UINT64_C(1) << 63)

/* The start of every record. */
struct slot_table_entry {
	uint64_t key; /* 0 in a place that was never used */
	int64_t first_ns, last_ns;
};

struct slot_table {
	char *records;
	size_t n_places, record_size;
};

/* n_places is a power of two, and twice what it should hold. False without memory. */
bool slot_table_init(struct slot_table *table, size_t n_places, size_t record_size);
void slot_table_release(struct slot_table *table);

/* Finds a record, or adds one of zeros, and notes the time. With no room it replaces one that was seen once,
 * else one long idle, else it returns NULL. */
void *slot_table_claim(struct slot_table *table, uint64_t key, int64_t ns);

/* Puts a record of zeros in the place of one that is within SLOT_TABLE_STEPS of the key. */
void slot_table_replace(const struct slot_table *table, struct slot_table_entry *entry, uint64_t key,
                        int64_t ns);

static inline void *slot_table_at(const struct slot_table *table, size_t place)
{
	return table->records + (place & (table->n_places - 1)) * table->record_size;
}

/* Its record, or the unused place where that belongs, or NULL. */
static inline struct slot_table_entry *slot_table_seek(const struct slot_table *table, uint64_t key)
{
	for (size_t step = 0; step < SLOT_TABLE_STEPS; step++) {
		struct slot_table_entry *entry = slot_table_at(table, key + step);

		if (!entry->key || entry->key == (key | SLOT_TABLE_IN_USE))
			return entry;
	}
	return NULL;
}

/* NULL if it is not there. */
static inline void *slot_table_find(const struct slot_table *table, uint64_t key)
{
	struct slot_table_entry *entry = slot_table_seek(table, key);

	return entry && entry->key ? entry : NULL;
}
