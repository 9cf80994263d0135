/* Tells of each incident once as it opens and once as it closes, from one look at a server after another. */
#pragma once

#include "findings/findings.h"

enum follow_event {
	FOLLOW_OPENED,
	FOLLOW_ENDED,
	FOLLOW_ABSORBED, /* it has become a part of another, or of one that recurs */
	FOLLOW_RESTARTED /* the server that knew of it is gone */
};

/* number counts from 1, and is the same for an incident's opening and its closing. */
typedef void follow_output(void *context, enum follow_event event, uint64_t number,
                           const struct findings *findings, const struct incident *incident);

/* Starts as zeros, but for the first two. */
struct follower {
	follow_output *output;
	void *context;
	struct followed *first;
	uint64_t n_opened;
	struct findings latest; /* without its changes */
};

/* Each look must reach back past the one before. Returns 0 or -ENOMEM. */
int follower_update(struct follower *follower, const struct findings *findings, struct problem *problem);
void follower_release(struct follower *follower);
