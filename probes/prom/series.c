#include "probes/prom/series.h"

#include <math.h>
#include <stdlib.h>

enum { SCRAPES_PER_SWEEP = 30 };

struct series {
	struct hash_link link;
	struct series *next;
	double value;
	uint32_t scrape; /* the latest that had it */
};

bool series_exchange(struct series_table *table, uint64_t hash, double value, double *before)
{
	struct series *series = HASH_FIRST(&table->index, struct series, hash);

	if (series && series->scrape == table->n_scrapes)
		return false;
	if (!series) {
		if (table->index.length == SERIES_MAX || !(series = malloc(sizeof(*series)))) {
			table->is_full = table->was_ever_full = true;
			return false;
		}
		*series = (struct series){ .next = table->first, .value = NAN };
		table->first = series;
		hash_table_add(&table->index, &series->link, hash);
	}
	*before = series->value;
	series->value = value;
	series->scrape = table->n_scrapes;
	return true;
}

static void forget_absent(struct series_table *table, uint32_t n_scrapes)
{
	for (struct series **at = &table->first; *at;) {
		struct series *series = *at;

		if (table->n_scrapes - series->scrape < n_scrapes) {
			at = &series->next;
			continue;
		}
		*at = series->next;
		hash_table_remove(&table->index, &series->link);
		free(series);
	}
}

void series_end_scrape(struct series_table *table)
{
	if (table->is_full || table->n_scrapes % SCRAPES_PER_SWEEP == 0)
		forget_absent(table, table->is_full ? 1 : SERIES_KEPT_SCRAPES);
	table->is_full = false;
	table->n_scrapes++;
}

void series_release(struct series_table *table)
{
	forget_absent(table, 0);
	hash_table_release(&table->index);
}
