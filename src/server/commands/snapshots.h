/* Copies of the changes, which stay as they are while a client fetches them page by page. All are [control].
 */
#pragma once

#include "server/state/server_state.h"

enum { SNAPSHOTS_MAX = 4 };

struct snapshot {
	int32_t token; /* the client's choice */
	int64_t taken_ns, used_ns;
	size_t length;
	struct change *changes; /* NULL for a free place */
	struct blind_spots blind_spots;
};

/* Starts as zeros. */
struct snapshots {
	struct snapshot snapshot[SNAPSHOTS_MAX];
};

/* Or NULL. */
const struct snapshot *snapshots_find(struct snapshots *snapshots, int32_t token);

/* Of the last span_ns, in place of the one that was used longest ago. NULL without memory. */
const struct snapshot *snapshots_take(struct snapshots *snapshots, struct server_state *state, int32_t token,
                                      int64_t span_ns);

/* Frees those that have not been used for that long. */
void snapshots_expire(struct snapshots *snapshots, int64_t idle_ns);
