/* A server's surprises, fetched over OSC, and their figures in words. */
#pragma once

#include "insight/surprises.h"
#include "osc/client.h"

struct what_row {
	double ago_s, before, after;
	double n_peers; /* unless 0, before is the median of so many peers */
	enum change_kind change;
	struct kept_text type, source, effect, note;
};

struct what {
	size_t length;
	struct what_row row[SURPRISES_MAX];
};

/* These return 0, or what osc_client_ask() does. */
int what_fetch(struct what *what, struct osc_client *client, struct problem *problem);

/* Each row has a cog's rate in before, and its quality in after. */
int what_fetch_heaviest(struct what *what, struct osc_client *client, struct problem *problem);

/* Returns false unless that argument is a string. */
bool what_read_name(const struct osc_message *answer, int at, struct kept_text *name);

enum { WHAT_FIGURES_SIZE = 80 };

/* "200/s -> 0/s", or "quality 0.31 -> 0.62", or "50/s against 10/s in 999 peers". Returns out. */
char *what_figures(const struct what_row *row, char out[WHAT_FIGURES_SIZE]);
