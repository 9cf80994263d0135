/* What earshot top asks of a server, and tells it. All of these wait for the answer. */
#pragma once

#include "cli/client/what.h"
#include "osc/top_reply.h"
#include "patch/preset/mix_action.h"
#include "patch/preset/preset.h"
#include "wire/counters.h"

enum { TOP_COGS_MAX = 512 };

struct top_cog {
	struct kept_text type, source, effect, history;
	double rate, level;
	struct usual usual;
	int state;
};

struct top_view {
	struct counters counters;
	double load;
	struct what what; /* the latest first */
	size_t n_effects;
	char effect[EFFECTS_MAX + 1][EFFECT_NAME_MAX + 1]; /* what a rule may name */
	size_t n_cogs, n_matching;
	struct top_cog cog[TOP_COGS_MAX];
};

struct top_action {
	enum mix_verb verb;
	struct kept_text type, source;
	char argument[TOP_FILTER_MAX + 1];
};

/* These return 0, or what osc_client_ask() does. */
int top_fetch(struct top_view *view, struct osc_client *client, const char *filter, size_t n_wanted,
              struct problem *problem);

/* The outcome is put in words either way. */
int top_apply(const struct top_action *action, struct osc_client *client, struct problem *outcome);

/* Its row, or n_cogs. */
size_t top_find(const struct top_view *view, const struct kept_text *type, const struct kept_text *source);
