/* Which voice a cog gets. Up to COG_VOICES cogs have their own. Past that, the sources of a type share one,
 * and then the types share their effect's overflow voice. Cogs that are fused all share one from the start.
 */
#pragma once

#include "engine/capacity.h"
#include "engine/cue.h"

#include <stdbool.h>

/* A cog's side of the arrangement. Starts as zeros. */
struct part {
	uint64_t kin;    /* set by the caller: equal for cogs of one type with one sound, and never 0 */
	uint64_t source; /* set by the caller: equal for cogs of one source */
	uint64_t tenure; /* of its seat, when it came */
	int64_t retry_ns;
	uint8_t voice;
	bool is_own;
};

struct seat {
	uint64_t kin;
	uint64_t tenure; /* changes with the owner; 0 if it never had one */
	uint64_t source; /* its owner's */
	int64_t busy_until_ns;
	bool is_hoarded; /* its owner's source had a fair share of the seats without it */
	bool is_spare;   /* its kin have another seat too */
	bool is_one_off; /* only a cog that was seen once has used it */
};

/* Starts as zeros. */
struct casting {
	uint64_t n_tenures;
	struct seat seat[COG_VOICES];
};

struct casting_call {
	int64_t now_ns;
	int64_t end_ns; /* of the events to be played */
	unsigned effect;
	bool is_repeated;
	bool may_own;
	bool is_fused; /* with all its kin */
};

/* Leaves the voice in part->voice. */
void casting_choose(struct casting *casting, struct part *part, const struct casting_call *call);
