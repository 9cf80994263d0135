/* Keeps up with the cogs that the strips hold, and gives free strips to the busiest of the rest. */
#pragma once

#include "server/state/server_state.h"
#include "wire/batch.h"

struct strip_activity {
	double rate;
	/* Of one of its cogs; a type_length of 0 if it has none. */
	size_t type_length, source_length;
	char type[WIRE_TEXT_MAX], source[WIRE_TEXT_MAX];
};

/* Starts as zeros. */
struct strip_watch {
	struct strip_activity seen[STRIPS_MAX];

	/* The pass through all cogs that is under way. */
	size_t next_cog;
	int64_t next_pass_ns;
	struct strip_activity found[STRIPS_MAX];
	size_t n_waiting;
	struct {
		size_t cog;
		double rate;
	} waiting[STRIPS_MAX]; /* busiest first */
};

/* [control] All of these. This one takes the state's lock, for a millisecond at most. */
void strip_watch_advance(struct strip_watch *watch, struct server_state *state, int64_t now_ns);

/* Call it when a strip has been given another pattern. */
void strip_watch_restart(struct strip_watch *watch, int strip);

/* What the strip's cog gets. */
struct mapping strip_watch_mapping(const struct strip_watch *watch, const struct preset *preset, int strip);
