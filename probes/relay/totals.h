/* The events of many sources, as one source. Each type and detail is a histogram of qualities, and each of
 * its buckets leaves as an ordinary run, so that any server gets the counts and the percentiles right. */
#pragma once

#include "fleet/peers.h"
#include "probes/relay/proxy.h"

enum {
	TOTALS_TYPES_MAX = 1024,
	TOTALS_DETAILS_MAX = 1024, /* of all types together */
};

/* Borrows the first two. The source is the name and SHARE_SOURCE_SUFFIX. NULL without memory. */
struct share_totals *totals_new(struct proxy_shared *shared, const struct fleet *fleet, const char *name,
                                uint64_t seed);
void totals_free(struct share_totals *totals);

void totals_add(struct share_totals *totals, struct text source, const struct wire_run *run, int64_t now_ns);

/* Sends what has come since the last call, or a heartbeat. */
void totals_send(struct share_totals *totals, int64_t now_ns, bool goodbye);
