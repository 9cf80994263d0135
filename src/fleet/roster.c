#include "fleet/roster.h"

#include "base/clock.h"
#include "base/macros.h"

#include <stdlib.h>
#include <string.h>

#define IDLE_NS (10 * NS_PER_S)

bool roster_init(struct roster *roster, size_t n_places, size_t record_size)
{
	*roster = (struct roster){ calloc(n_places, record_size), n_places, record_size };
	return roster->records != NULL;
}

void roster_release(struct roster *roster)
{
	free(roster->records);
}

static struct roster_entry *choose_to_replace(const struct roster *roster, uint64_t key, int64_t ns)
{
	struct roster_entry *oldest = NULL;

	for (size_t step = 0; step < ROSTER_STEPS; step++) {
		struct roster_entry *entry = roster_at(roster, key + step);
		const bool may_go = entry->first_ns == entry->last_ns || ns - entry->last_ns > IDLE_NS;

		if (may_go && (!oldest || entry->last_ns < oldest->last_ns))
			oldest = entry;
	}
	return oldest;
}

void roster_replace(const struct roster *roster, struct roster_entry *entry, uint64_t key, int64_t ns)
{
	memset(entry, 0, roster->record_size);
	*entry = (struct roster_entry){ key | ROSTER_IN_USE, ns, ns };
}

void *roster_claim(struct roster *roster, uint64_t key, int64_t ns)
{
	struct roster_entry *entry = roster_seek(roster, key);

	if (entry && entry->key) {
		entry->last_ns = MAX(entry->last_ns, ns);
		return entry;
	}
	if (!entry)
		entry = choose_to_replace(roster, key, ns);
	if (entry)
		roster_replace(roster, entry, key, ns);
	return entry;
}
