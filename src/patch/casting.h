/* Which voice a cog gets. Up to COG_VOICES cogs have their own. Past that, the sources of a type share one,
 * and then the types share their effect's overflow voice. Cogs that are fused all share one from the start.
 */
#pragma once

#include "base/clock.h"
#include "base/macros.h"
#include "engine/capacity.h"
#include "engine/cue.h"

#include <stdbool.h>

/* Longer than any effect's tail. */
#define CASTING_RING_OUT_NS (3 * NS_PER_S)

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

/* The rare steps of casting_choose(). */
void casting_recast(struct casting *casting, struct part *part, const struct casting_call *call);
void casting_set_kin(struct casting *casting, struct seat *seat, uint64_t kin);

static inline bool casting_still_holds(const struct casting *casting, const struct part *part,
                                       const struct casting_call *call)
{
	if (call->is_fused && part->voice < COG_VOICES)
		return !part->is_own && casting->seat[part->voice].kin == part->kin;
	if (!part->is_own && call->now_ns >= part->retry_ns)
		return false;
	if (part->voice >= COG_VOICES)
		return part->voice == COG_VOICES + call->effect;

	const struct seat *seat = &casting->seat[part->voice];

	return part->tenure && part->tenure == seat->tenure && (part->is_own || part->kin == seat->kin);
}

/* Leaves the voice in part->voice. Inline, since every event comes this way and few change anything. */
static inline void casting_choose(struct casting *casting, struct part *part, const struct casting_call *call)
{
	if (!casting_still_holds(casting, part, call))
		casting_recast(casting, part, call);
	if (part->voice >= COG_VOICES)
		return;

	struct seat *seat = &casting->seat[part->voice];

	/* A cog that is remapped takes its voice along. */
	if (seat->kin != part->kin)
		casting_set_kin(casting, seat, part->kin);
	seat->busy_until_ns = MAX(seat->busy_until_ns, call->end_ns + CASTING_RING_OUT_NS);
	seat->is_one_off &= part->is_own && !call->is_repeated;
}
