#include "probes/relay/selection.h"

#include "fleet/cogs.h"
#include "probes/relay/totals.h"

#include <stdlib.h>

/* Heartbeats over this long make a server watch a sender, with half a second to spare for jitter. */
#define INTRODUCTION_NS (LIVENESS_LASTING_WITH_HEARTBEAT_NS + NS_PER_S / 2)
/* By then every source has had its say, so a type with few of them is rare. */
#define GATHERING_NS (2 * NS_PER_S)

struct selection {
	struct proxy_shared *shared;
	struct cogs *cogs;
	struct share_totals *totals;
	int64_t due_ns; /* of the totals, or 0 before the first source */
	size_t n_suspects;
};

struct selection *selection_new(struct proxy_shared *shared, const char *name, uint64_t seed)
{
	struct selection *selection = calloc(1, sizeof(*selection));

	if (!selection)
		return NULL;
	selection->shared = shared;
	selection->cogs = cogs_new(seed);
	selection->totals =
		selection->cogs ? totals_new(shared, cogs_fleet(selection->cogs), name, seed) : NULL;
	if (!selection->totals) {
		selection_free(selection);
		return NULL;
	}
	return selection;
}

void selection_free(struct selection *selection)
{
	if (!selection)
		return;
	totals_free(selection->totals);
	cogs_free(selection->cogs);
	free(selection);
}

/* With too few peers here, only the server can judge it. */
static bool is_rare(const struct selection *selection, const struct observation *observation, int64_t now_ns)
{
	if (observation->verdict.n_sources >= PEERS_MIN)
		return false;

	const struct peers *peers =
		fleet_peers(cogs_fleet(selection->cogs), observation->cog->member.type_key);

	return !peers || now_ns - peers->entry.first_ns > GATHERING_NS;
}

void selection_add(struct selection *selection, struct selection_state *state, struct proxy *proxy,
                   const struct wire_run *run, uint32_t span_ns, int64_t now_ns)
{
	if (!run->count)
		return;

	const struct events events = {
		.type = run->type,
		.source = proxy->source,
		.start_ns = now_ns - span_ns,
		.span_ns = span_ns,
		.count = run->count,
		.mean = run->mean,
	};
	const struct observation observation = cogs_observe(selection->cogs, tick_group_of(&events), now_ns);

	if (observation.verdict.odd)
		state->odd_until_ns = now_ns + SELECTION_HOLD_NS;
	else if (standing_is_suspect(&observation.cog->member.standing) ||
	         is_rare(selection, &observation, now_ns))
		state->suspect_until_ns = now_ns + SELECTION_HOLD_NS;
	if (proxy->is_muted)
		totals_add(selection->totals, proxy->source, run, now_ns);
	else
		proxy_add(proxy, run, span_ns, now_ns);
}

static void set_among_suspects(struct selection *selection, struct selection_state *state, bool is_wanted)
{
	selection->n_suspects -= state->is_among_suspects;
	state->is_among_suspects = is_wanted && selection->n_suspects < SELECTION_SUSPECTS_MAX;
	selection->n_suspects += state->is_among_suspects;
}

static void name(struct selection_state *state, struct proxy *proxy, int64_t now_ns)
{
	state->named_ns = now_ns;
	proxy_unmute(proxy, now_ns);
}

/* A server misses only a sender that it has heard for a while. So a lost source sends a few heartbeats and
 * falls silent, and any server raises "lost" and "back" for it as for any other. */
static void show_loss(struct selection_state *state, struct proxy *proxy, int64_t now_ns)
{
	if (proxy->is_muted && now_ns - proxy->heard_ns >= LIVENESS_LOST_NS)
		name(state, proxy, now_ns);
	else if (!proxy->is_muted && proxy->sent_ns - state->named_ns < INTRODUCTION_NS)
		proxy_send_heartbeat(proxy, now_ns);
}

bool selection_take_turn(struct selection *selection, struct selection_state *state, struct proxy *proxy,
                         int64_t now_ns)
{
	const bool has_more = proxy_take_turn(proxy, now_ns);
	const bool is_silent = proxy_is_silent(proxy, now_ns);

	set_among_suspects(selection, state, has_more && !is_silent && now_ns < state->suspect_until_ns);
	if (is_silent) {
		show_loss(state, proxy, now_ns);
		return now_ns - proxy->heard_ns < SELECTION_LOST_KEEP_NS;
	}

	const bool is_wanted = state->is_among_suspects || now_ns < state->odd_until_ns;

	if (has_more && is_wanted && proxy->is_muted)
		name(state, proxy, now_ns);
	else if (has_more && !is_wanted && !proxy->is_muted)
		proxy_mute(proxy, now_ns);
	return has_more;
}

int64_t selection_send_totals(struct selection *selection, int64_t now_ns)
{
	const int64_t interval_ns = selection->shared->interval_ns;

	if (!selection->due_ns)
		selection->due_ns = now_ns + interval_ns;
	if (now_ns >= selection->due_ns) {
		totals_send(selection->totals, now_ns, false);
		selection->due_ns = now_ns + interval_ns;
	}
	return selection->due_ns;
}

void selection_finish(struct selection *selection, int64_t now_ns)
{
	totals_send(selection->totals, now_ns, true);
}
