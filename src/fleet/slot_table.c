#include "fleet/slot_table.h"

#include "base/clock.h"
#include "base/macros.h"

#include <stdlib.h>
#include <string.h>

#define IDLE_NS (10 * NS_PER_S)

bool slot_table_init(struct slot_table *table, size_t n_places, size_t record_size)
{
	*table = (struct slot_table){ calloc(n_places, record_size), n_places, record_size };
	return table->records != NULL;
}

void slot_table_release(struct slot_table *table)
{
	free(table->records);
}

static struct slot_table_entry *choose_to_replace(const struct slot_table *table, uint64_t key, int64_t ns)
{
	struct slot_table_entry *oldest = NULL;

	for (size_t step = 0; step < SLOT_TABLE_STEPS; step++) {
		struct slot_table_entry *entry = slot_table_at(table, key + step);
		const bool may_go = entry->first_ns == entry->last_ns || ns - entry->last_ns > IDLE_NS;

		if (may_go && (!oldest || entry->last_ns < oldest->last_ns))
			oldest = entry;
	}
	return oldest;
}

void slot_table_replace(const struct slot_table *table, struct slot_table_entry *entry, uint64_t key,
                        int64_t ns)
{
	memset(entry, 0, table->record_size);
	*entry = (struct slot_table_entry){ key | SLOT_TABLE_IN_USE, ns, ns };
}

void *slot_table_claim(struct slot_table *table, uint64_t key, int64_t ns)
{
	struct slot_table_entry *entry = slot_table_seek(table, key);

	if (entry && entry->key) {
		entry->last_ns = MAX(entry->last_ns, ns);
		return entry;
	}
	if (!entry)
		entry = choose_to_replace(table, key, ns);
	if (entry)
		slot_table_replace(table, entry, key, ns);
	return entry;
}
