/* Gathers the ticks of a score's busy cogs into groups, as a live server gets them. A cog's state is then
 * fetched once for each group, and not for each tick. */
#pragma once

#include "wire/events.h"

/* The ticks of any further names go singly. */
enum { GATHERED_NAMES_MAX = 256 };

typedef void tick_gatherer_output(void *context, struct tick_group ticks);

/* Starts as zeros, but for the first two. */
struct tick_gatherer {
	tick_gatherer_output *output;
	void *context;
	size_t n_groups;
	struct gathered_name {
		int64_t busy_until_ns;
		struct gathered_group *group; /* or NULL */
	} name[1 + UINT16_MAX];               /* by name_number */
	struct gathered_group {
		size_t n_ticks;
		struct events first;
		struct gathered_tick {
			uint32_t offset_ns;
			float quality;
		} tick[TICK_GROUP_TICKS_MAX];
	} group[GATHERED_NAMES_MAX];
};

/* Events come in order of start_ns, and those of one name_number leave in that order. Only ticks with a
 * name_number are held, and their names must last until they leave. */
void tick_gatherer_add(struct tick_gatherer *gatherer, const struct events *events);

/* Gives out all that are held. */
void tick_gatherer_flush(struct tick_gatherer *gatherer);
