/* A summarising relay's choice. Each source is compared with the relay's others: one that is odd or lost goes
 * on under its own name, and the rest go into the totals. */
#pragma once

#include "probes/relay/proxy.h"

/* A source that returns within this time is told of. */
#define SELECTION_LOST_KEEP_NS (600 * NS_PER_S)
/* A source goes on by name for this long after it last gave a reason. */
#define SELECTION_HOLD_NS (10 * NS_PER_S)

enum {
	SELECTION_NAME_MAX = 64,
	/* At a time, beside those that are proven odd, or lost. */
	SELECTION_SUSPECTS_MAX = 64,
};

/* One source's part in it. Starts as zeros. */
struct selection_state {
	int64_t suspect_until_ns, odd_until_ns;
	int64_t named_ns;
	bool is_among_suspects;
};

/* Borrows what is shared. NULL without memory. */
struct selection *selection_new(struct proxy_shared *shared, const char *name, uint64_t seed);
void selection_free(struct selection *selection);

/* These stand for proxy_add() and proxy_take_turn(). The proxy starts muted. */
void selection_add(struct selection *selection, struct selection_state *state, struct proxy *proxy,
                   const struct wire_run *run, uint32_t span_ns, int64_t now_ns);
bool selection_take_turn(struct selection *selection, struct selection_state *state, struct proxy *proxy,
                         int64_t now_ns);

/* Sends the totals if they are due. Returns when they next are. */
int64_t selection_send_totals(struct selection *selection, int64_t now_ns);

/* Sends the last totals, and says goodbye. */
void selection_finish(struct selection *selection, int64_t now_ns);
