#include "patch/casting.h"

#include <stddef.h>

#define RETRY_NS NS_PER_S

/* One source may take every seat, but gives up those past this many to a source that has fewer. */
enum { FAIR_SEATS = COG_VOICES / 8 };

struct candidates {
	struct seat *idle, *kin, *one_off, *spare;
};

static struct candidates survey(struct casting *casting, uint64_t kin, int64_t now_ns)
{
	struct candidates found = { 0 };

	for (struct seat *seat = casting->seat; seat < casting->seat + COG_VOICES; seat++) {
		if (!seat->tenure)
			return (struct candidates){ .idle = seat, .kin = found.kin };
		if (seat->busy_until_ns < now_ns &&
		    (!found.idle || seat->busy_until_ns < found.idle->busy_until_ns))
			found.idle = seat;
		if (seat->is_spare)
			found.spare = seat;
		else if (seat->kin == kin)
			found.kin = seat;
		if (seat->is_one_off)
			found.one_off = seat;
	}
	return found;
}

static void mark_spares(struct casting *casting, uint64_t kin)
{
	bool has_seat = false;

	for (struct seat *seat = casting->seat; seat < casting->seat + COG_VOICES; seat++) {
		if (seat->kin == kin) {
			seat->is_spare = has_seat;
			has_seat = true;
		}
	}
}

void casting_set_kin(struct casting *casting, struct seat *seat, uint64_t kin)
{
	const uint64_t former = seat->kin;

	seat->kin = kin;
	mark_spares(casting, former);
	mark_spares(casting, kin);
}

static struct seat *seat_to_own(const struct candidates *found, const struct casting_call *call)
{
	if (!call->may_own || (call->is_fused && found->kin))
		return NULL;
	if (found->idle || found->kin)
		return found->idle;
	/* A flood of names that never come again must not keep an ordinary cog from a voice. */
	return found->one_off && call->is_repeated ? found->one_off : found->spare;
}

static bool has_fair_share(const struct casting *casting, uint64_t source)
{
	int n_seats = 0;

	for (const struct seat *seat = casting->seat;
	     seat < casting->seat + COG_VOICES && n_seats < FAIR_SEATS; seat++)
		n_seats += seat->tenure && seat->source == source;
	return n_seats == FAIR_SEATS;
}

/* Only for a cog that would otherwise be lost in an overflow voice. */
static struct seat *seat_from_hoard(struct casting *casting, const struct part *part,
                                    const struct casting_call *call)
{
	if (!call->may_own || !call->is_repeated || has_fair_share(casting, part->source))
		return NULL;
	for (struct seat *seat = casting->seat; seat < casting->seat + COG_VOICES; seat++)
		if (seat->is_hoarded && seat->source != part->source)
			return seat;
	return NULL;
}

void casting_recast(struct casting *casting, struct part *part, const struct casting_call *call)
{
	const struct candidates found = survey(casting, part->kin, call->now_ns);
	struct seat *own = seat_to_own(&found, call);

	if (!own && !found.kin)
		own = seat_from_hoard(casting, part, call);

	const struct seat *seat = own ? own : found.kin;

	if (own) {
		own->is_hoarded = has_fair_share(casting, part->source);
		own->source = part->source;
		own->tenure = ++casting->n_tenures;
		own->is_one_off = true;
		casting_set_kin(casting, own, part->kin);
	}
	part->is_own = own && !call->is_fused;
	part->voice = (uint8_t)(seat ? (unsigned)(seat - casting->seat) : COG_VOICES + call->effect);
	part->tenure = seat ? seat->tenure : 0;
	part->retry_ns = call->now_ns + (call->is_repeated ? RETRY_NS : 1);
}
