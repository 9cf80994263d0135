/* Whether a sender's silence means anything, and after how long. The server and the relay share this. */
#pragma once

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"

#define LIVENESS_LOST_TYPE "earshot.source.lost"
#define LIVENESS_BACK_TYPE "earshot.source.back"

/* The server's patience: two heartbeats in a row may go missing. */
#define LIVENESS_LOST_NS (3500 * NS_PER_MS)
/* A relay's. With the server's on top, a loss is still known within 5 s. */
#define LIVENESS_RELAY_NS (1250 * NS_PER_MS)
/* Heard for less than this, a sender is a one-off. A heartbeat shows sooner that it means to stay. */
#define LIVENESS_LASTING_NS (2 * NS_PER_S)
#define LIVENESS_LASTING_WITH_HEARTBEAT_NS (750 * NS_PER_MS)

static inline bool liveness_is_news(struct text type)
{
	return text_equal(type, text_of(LIVENESS_LOST_TYPE)) || text_equal(type, text_of(LIVENESS_BACK_TYPE));
}

/* Starts as zeros. */
struct liveness {
	int64_t first_ns, last_ns; /* arrivals */
	bool is_heard, has_heartbeat;
	bool is_lasting; /* no one-off: it owes a goodbye */
};

/* For each batch that is no duplicate. A heartbeat is one without events. A script that calls now and then
 * under one identity is a one-off each time. */
static inline void liveness_hear(struct liveness *liveness, int64_t arrival_ns, bool is_heartbeat)
{
	if (!liveness->is_heard || arrival_ns - liveness->last_ns >= LIVENESS_LOST_NS)
		liveness->first_ns = liveness->last_ns = arrival_ns;
	liveness->is_heard = true;
	liveness->has_heartbeat |= is_heartbeat;
	liveness->first_ns = MIN(liveness->first_ns, arrival_ns);
	liveness->last_ns = MAX(liveness->last_ns, arrival_ns);
	liveness->is_lasting |=
		liveness->last_ns - liveness->first_ns >=
		(liveness->has_heartbeat ? LIVENESS_LASTING_WITH_HEARTBEAT_NS : LIVENESS_LASTING_NS);
}
