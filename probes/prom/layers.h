/* Keeps a scrape's events until all are known, and then hands them over in layers of like quality.
 * A span's events of one type and detail merge into a mean and a peak, so a distribution needs several. */
#pragma once

#include "probes/prom/exposition.h"
#include "wire/events.h"

/* Of those that change in one scrape, this many metrics have types, and about this many series details. */
enum { SCRAPE_TYPES_MAX = 2000, SCRAPE_DETAILS_MAX = 4000 };

#define SCRAPE_OTHER_TYPE "prom.other"

struct layer_sink {
	/* Called with events that have no source or time, and whose texts last only as long as the call.
	 * Those between two calls of end_layer() are of like quality, and may be merged. */
	void (*take)(void *context, const struct events *events);
	void (*end_layer)(void *context);
	void *context;
};

/* Starts as zeros. */
struct layers {
	struct layer_entry *entries;
	size_t length, capacity;
	struct text metric; /* the latest, and how many series it has had */
	const char *series;
	size_t n_series, n_types, n_details;
	bool keeps_details, has_too_many_types, has_too_many_details;
};

/* The sample's texts must last until the release. Without memory, the events are left out. */
void layers_add(struct layers *layers, const struct sample *sample, double count, float quality,
                enum unit unit);

/* Hands everything over, and frees it. */
void layers_release(struct layers *layers, const struct layer_sink *sink);
