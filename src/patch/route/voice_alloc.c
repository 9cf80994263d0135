#include "patch/route/voice_alloc.h"

#include <stddef.h>

#define RETRY_NS NS_PER_S

/* One source may take every slot, but gives up those past this many to a source that has fewer. */
enum { FAIR_SLOTS = COG_VOICES / 8 };

struct candidates {
	struct voice_slot *idle, *group, *one_off, *spare;
};

static struct candidates find_candidates(struct voice_alloc *alloc, uint64_t group, int64_t now_ns)
{
	struct candidates found = { 0 };

	for (struct voice_slot *slot = alloc->slot; slot < alloc->slot + COG_VOICES; slot++) {
		if (!slot->generation)
			return (struct candidates){ .idle = slot, .group = found.group };
		if (slot->busy_until_ns < now_ns &&
		    (!found.idle || slot->busy_until_ns < found.idle->busy_until_ns))
			found.idle = slot;
		if (slot->is_spare)
			found.spare = slot;
		else if (slot->group == group)
			found.group = slot;
		if (slot->is_one_off)
			found.one_off = slot;
	}
	return found;
}

static void mark_spares(struct voice_alloc *alloc, uint64_t group)
{
	bool has_slot = false;

	for (struct voice_slot *slot = alloc->slot; slot < alloc->slot + COG_VOICES; slot++) {
		if (slot->group == group) {
			slot->is_spare = has_slot;
			has_slot = true;
		}
	}
}

void voice_alloc_set_group(struct voice_alloc *alloc, struct voice_slot *slot, uint64_t group)
{
	const uint64_t former = slot->group;

	slot->group = group;
	mark_spares(alloc, former);
	mark_spares(alloc, group);
}

static struct voice_slot *slot_to_own(const struct candidates *found, const struct voice_request *request)
{
	if (!request->may_own || (request->is_fused && found->group))
		return NULL;
	if (found->idle || found->group)
		return found->idle;
	/* A flood of names that never come again must not keep an ordinary cog from a voice. */
	return found->one_off && request->is_repeated ? found->one_off : found->spare;
}

static bool has_fair_share(const struct voice_alloc *alloc, uint64_t source)
{
	int n_slots = 0;

	for (const struct voice_slot *slot = alloc->slot;
	     slot < alloc->slot + COG_VOICES && n_slots < FAIR_SLOTS; slot++)
		n_slots += slot->generation && slot->source == source;
	return n_slots == FAIR_SLOTS;
}

/* Only for a cog that would otherwise be lost in an overflow voice. */
static struct voice_slot *slot_over_share(struct voice_alloc *alloc, const struct voice_claim *claim,
                                          const struct voice_request *request)
{
	if (!request->may_own || !request->is_repeated || has_fair_share(alloc, claim->source))
		return NULL;
	for (struct voice_slot *slot = alloc->slot; slot < alloc->slot + COG_VOICES; slot++)
		if (slot->is_over_share && slot->source != claim->source)
			return slot;
	return NULL;
}

void voice_alloc_reassign(struct voice_alloc *alloc, struct voice_claim *claim,
                          const struct voice_request *request)
{
	const struct candidates found = find_candidates(alloc, claim->group, request->now_ns);
	struct voice_slot *own = slot_to_own(&found, request);

	if (!own && !found.group)
		own = slot_over_share(alloc, claim, request);

	const struct voice_slot *slot = own ? own : found.group;

	if (own) {
		own->is_over_share = has_fair_share(alloc, claim->source);
		own->source = claim->source;
		own->generation = ++alloc->n_generations;
		own->is_one_off = true;
		voice_alloc_set_group(alloc, own, claim->group);
	}
	claim->is_own = own && !request->is_fused;
	claim->voice = (uint8_t)(slot ? (unsigned)(slot - alloc->slot) : COG_VOICES + request->effect);
	claim->generation = slot ? slot->generation : 0;
	claim->retry_ns = request->now_ns + (request->is_repeated ? RETRY_NS : 1);
}
