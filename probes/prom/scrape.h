/* Turns a page of metrics into the events that have happened since the page before. No I/O. */
#pragma once

#include "probes/prom/layers.h"
#include "probes/prom/series.h"

/* Each is globs for metrics' names with commas between them, or NULL. */
struct metric_choice {
	const char *only, *skip, *counters, *gauges;
};

struct scrape {
	/* Given. */
	struct text page;
	const struct metric_choice *choice;
	struct series_table *series;
	double seconds; /* since the page before */
	struct layer_sink sink;

	/* Found. */
	size_t n_samples, n_bad_lines;
	struct problem first_bad_line;
	bool has_too_many_series, has_too_many_types, has_too_many_details;
};

/* Returns 0, or -EINVAL if the page has bad lines and no others. The first page gives only gauges. */
int scrape_read(struct scrape *scrape);
