/* A server's surprises and its heaviest cogs, fetched over OSC. */
#pragma once

#include "cli/client/changes.h"
#include "insight/surprises.h"

struct what {
	size_t length;
	struct what_row {
		struct change change; /* its times count from now */
		struct effect_name effect;
	} row[SURPRISES_MAX];
};

/* A cog's usual median and 99th percentile. An older server gives only a mean, with no unit. */
struct usual {
	enum unit unit;
	struct figures figures;
};

struct heaviest {
	size_t length;
	struct heavy_cog {
		struct kept_text type, source, effect, note;
		double rate;
		struct usual usual;
	} cog[SURPRISES_MAX];
};

/* These return 0, or what osc_client_ask() does. */
int what_fetch(struct what *what, struct osc_client *client, struct problem *problem);
int what_fetch_heaviest(struct heaviest *heaviest, struct osc_client *client, struct problem *problem);

/* Returns false unless it is there. */
bool what_read_usual(const struct osc_message *answer, int at, struct usual *usual);

static inline double what_seconds_ago(const struct what_row *row)
{
	return (double)MAX(-row->change.at_ns, 0) / NS_PER_S;
}
