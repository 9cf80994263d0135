/* The server's side of --record: the mix whenever it has changed, and word of trouble. All are [control]. */
#pragma once

#include "server/desk.h"

/* Starts as zeros. */
struct recording {
	char *mix; /* as last recorded */
	int64_t next_ns;
	bool has_warned;
};

/* Call it before the receiver starts, and stop after that has. These two return 0 or -errno. */
int recording_start(struct recording *recording, struct desk *desk, const char *path, bool may_replace,
                    struct problem *problem);
int recording_stop(struct recording *recording, struct desk *desk, struct problem *problem);

void recording_tend(struct recording *recording, struct desk *desk, int64_t now_ns);
