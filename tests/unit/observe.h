/* Takes events the way that a server does: to their cog, and then to each consumer that is not NULL. */
#pragma once

#include "insight/insight.h"
#include "insight/surprises.h"
#include "patch/route/router.h"

#include <stdlib.h>

static inline uint64_t observe(struct cogs *cogs, struct router *router, struct insight *insight,
                               const struct events *events, int64_t now_ns)
{
	const struct observation observation = cogs_observe(cogs, tick_group_of(events), now_ns);

	if (insight)
		insight_add(insight, &observation);
	return router ? router_play(router, &observation, now_ns) : 0;
}

static inline const struct cog *observe_one(struct cogs *cogs, struct text type, struct text source,
                                            int64_t now_ns)
{
	const struct events one = { type, source, .start_ns = now_ns, .count = 1 };

	return cogs_observe(cogs, tick_group_of(&one), now_ns).cog;
}

/* What "ctl what" would list at that time. Returns how many. */
static inline size_t observe_surprises(struct insight *insight, struct surprises *found, int64_t now_ns)
{
	size_t n_changes;

	insight_advance(insight, now_ns);

	struct change *changes = insight_changes(insight, now_ns - SURPRISES_SPAN_NS, &n_changes);

	surprises_find(found, changes, n_changes, now_ns);
	free(changes);
	return found->length;
}
