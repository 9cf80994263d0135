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
#define VOICE_ALLOC_RING_OUT_NS (3 * NS_PER_S)

/* The voice that one cog holds. Starts as zeros. */
struct voice_claim {
	uint64_t group;      /* set by the caller: equal for cogs of one type with one sound, and never 0 */
	uint64_t source;     /* set by the caller: equal for cogs of one source */
	uint64_t generation; /* of its slot, when it came */
	int64_t retry_ns;
	uint8_t voice;
	bool is_own;
};

struct voice_slot {
	uint64_t group;
	uint64_t generation; /* changes with the owner; 0 if it never had one */
	uint64_t source;     /* its owner's */
	int64_t busy_until_ns;
	bool is_over_share; /* its owner's source had a fair share of the slots without it */
	bool is_spare;      /* its group has another slot too */
	bool is_one_off;    /* only a cog that was seen once has used it */
};

/* Starts as zeros. */
struct voice_alloc {
	uint64_t n_generations;
	struct voice_slot slot[COG_VOICES];
};

struct voice_request {
	int64_t now_ns;
	int64_t end_ns; /* of the events to be played */
	unsigned effect;
	bool is_repeated;
	bool may_own;
	bool is_fused; /* with its whole group */
};

/* The rare steps of voice_alloc_choose(). */
void voice_alloc_reassign(struct voice_alloc *alloc, struct voice_claim *claim,
                          const struct voice_request *request);
void voice_alloc_set_group(struct voice_alloc *alloc, struct voice_slot *slot, uint64_t group);

static inline bool voice_alloc_still_holds(const struct voice_alloc *alloc, const struct voice_claim *claim,
                                           const struct voice_request *request)
{
	if (request->is_fused && claim->voice < COG_VOICES)
		return !claim->is_own && alloc->slot[claim->voice].group == claim->group;
	if (!claim->is_own && request->now_ns >= claim->retry_ns)
		return false;
	if (claim->voice >= COG_VOICES)
		return claim->voice == COG_VOICES + request->effect;

	const struct voice_slot *slot = &alloc->slot[claim->voice];

	return claim->generation && claim->generation == slot->generation &&
	       (claim->is_own || claim->group == slot->group);
}

static inline void voice_alloc_renew(struct voice_slot *slot, int64_t end_ns, bool is_one_off)
{
	slot->busy_until_ns = MAX(slot->busy_until_ns, end_ns + VOICE_ALLOC_RING_OUT_NS);
	slot->is_one_off &= is_one_off;
}

/* Whether a cog that is not fused still owns its voice, in that group. It then needs only to renew it. */
static inline bool voice_alloc_still_owns(const struct voice_alloc *alloc, const struct voice_claim *claim,
                                          uint64_t group)
{
	return claim->is_own && claim->voice < COG_VOICES && claim->generation && claim->group == group &&
	       alloc->slot[claim->voice].generation == claim->generation &&
	       alloc->slot[claim->voice].group == group;
}

/* Leaves the voice in claim->voice. Inline, since every event comes this way and few change anything. */
static inline void voice_alloc_choose(struct voice_alloc *alloc, struct voice_claim *claim,
                                      const struct voice_request *request)
{
	if (!voice_alloc_still_holds(alloc, claim, request))
		voice_alloc_reassign(alloc, claim, request);
	if (claim->voice >= COG_VOICES)
		return;

	struct voice_slot *slot = &alloc->slot[claim->voice];

	/* A cog that is remapped takes its voice along. */
	if (slot->group != claim->group)
		voice_alloc_set_group(alloc, slot, claim->group);
	voice_alloc_renew(slot, request->end_ns, claim->is_own && !request->is_repeated);
}
