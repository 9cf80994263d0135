/* A server's counters and all its cogs, fetched over OSC. */
#pragma once

#include "osc/client.h"
#include "wire/counters.h"

struct stats_cog {
	struct text type, source, effect;
	uint64_t count;
	double rate;
	char *names; /* what the three texts point into */
};

struct stats {
	struct counters counters;
	bool has_delay;    /* an older server does not say */
	uint64_t delay_ms; /* the longest that any sender has now */
	size_t n_cogs;
	struct stats_cog *cog; /* in the server's order, which keeps a cog in its place */
};

/* Returns 0, after which stats_free() is due, or what osc_client_ask() does. */
int stats_fetch(struct stats *stats, const struct address *osc, struct problem *problem);
void stats_free(struct stats *stats);

/* The counters alone. Returns the same. */
int stats_fetch_counters(struct osc_client *client, struct counters *counters, struct problem *problem);

/* The most events first. */
void stats_sort(struct stats *stats);
