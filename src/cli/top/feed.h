/* Talks to the server on a thread of its own, so that no key waits for the network. */
#pragma once

#include "cli/top/client.h"

struct top_update {
	bool is_connected;
	struct problem absence; /* why not */
	struct problem outcome; /* of the last action */
	int64_t outcome_ns;
	bool has_failed;
	struct top_view view;
};

/* There is one feed, and it lasts until the process ends. Returns 0 or -errno. */
int top_feed_start(const struct address *osc, struct problem *problem);

/* Copies the update, and returns true, if there is any. */
bool top_feed_read(struct top_update *update);

void top_feed_want(const char *filter, size_t n_cogs);
void top_feed_action(const struct top_action *action);

/* Gives the actions that are waiting a moment to go out. */
void top_feed_finish(void);
