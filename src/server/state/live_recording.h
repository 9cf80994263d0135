/* The server's side of --record: the mix whenever it has changed, and a warning on failure. All are
 * [control]. */
#pragma once

#include "server/state/server_state.h"

/* Starts as zeros. */
struct live_recording {
	char *mix;               /* as last recorded */
	uint64_t n_preset_edits; /* when that was last compared */
	int64_t next_ns;
	int64_t paid_until_ns; /* no mix is written before this */
	bool has_warned;
};

/* Call it before the receiver starts, and stop after that has. These two return 0 or -errno. */
int live_recording_start(struct live_recording *recording, struct server_state *state, const char *path,
                         bool may_replace, struct problem *problem);
int live_recording_stop(struct live_recording *recording, struct server_state *state,
                        struct problem *problem);

void live_recording_tend(struct live_recording *recording, struct server_state *state, int64_t now_ns);
