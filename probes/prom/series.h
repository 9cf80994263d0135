/* The latest value of each of a target's series, by a hash of its name and labels. */
#pragma once

#include "base/hash_table.h"

#include <stdbool.h>

enum { SERIES_MAX = 250000, SERIES_KEPT_SCRAPES = 300 };

/* Starts as zeros. */
struct series_table {
	struct hash_table index;
	struct series *first;
	uint32_t n_scrapes; /* that have ended */
	bool is_full;       /* a series found no room in this scrape */
	bool was_ever_full; /* so an unknown series need not be a new one */
};

/* Stores a value, and gives the one before it, or NaN if there is none.
 * Returns false if there is no room, or if this scrape has had the series already. */
bool series_exchange(struct series_table *table, uint64_t hash, double value, double *before);

/* Forgets the series that have long been absent, or all absent ones if room is short. */
void series_end_scrape(struct series_table *table);

void series_release(struct series_table *table);
