#include "server/commands/snapshots.h"

#include "base/clock.h"

#include <stdlib.h>

const struct snapshot *snapshots_find(struct snapshots *snapshots, int32_t token)
{
	for (struct snapshot *at = snapshots->snapshot; at < snapshots->snapshot + SNAPSHOTS_MAX; at++) {
		if (at->changes && at->token == token) {
			at->used_ns = clock_now_ns();
			return at;
		}
	}
	return NULL;
}

const struct snapshot *snapshots_take(struct snapshots *snapshots, struct server_state *state, int32_t token,
                                      int64_t span_ns)
{
	const int64_t now_ns = clock_now_ns();
	struct snapshot *oldest = snapshots->snapshot;

	for (struct snapshot *at = oldest + 1; at < snapshots->snapshot + SNAPSHOTS_MAX; at++)
		if (at->used_ns < oldest->used_ns)
			oldest = at;
	free(oldest->changes);
	*oldest = (struct snapshot){ .token = token, .taken_ns = now_ns, .used_ns = now_ns };
	server_state_lock(state);
	oldest->changes = insight_changes(state->insight, now_ns - span_ns, &oldest->length);
	oldest->blind_spots = *insight_blind_spots(state->insight);
	server_state_unlock(state);
	return oldest->changes ? oldest : NULL;
}

void snapshots_expire(struct snapshots *snapshots, int64_t idle_ns)
{
	for (struct snapshot *at = snapshots->snapshot; at < snapshots->snapshot + SNAPSHOTS_MAX; at++) {
		if (at->changes && clock_now_ns() - at->used_ns >= idle_ns) {
			free(at->changes);
			*at = (struct snapshot){ 0 };
		}
	}
}
