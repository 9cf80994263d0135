/* Peak meters for the stems and the master, which fall back slowly enough to be seen. */
#pragma once

#include "server/play/live_engine.h"

enum { METER_MASTER = N_STEMS };

/* Starts as zeros. */
struct meters {
	float share[N_STEMS + 1];
	int64_t updated_ns;
	double load; /* the share of the last second that making the audio took */
	int64_t load_updated_ns, busy_ns;
};

/* [control] Both. A meter runs from 0 at -60 dBFS to 1 at 0, in coarse steps so that a steady one rests. */
void meters_update(struct meters *meters, struct live_engine *live, int64_t now_ns);
float meters_read(const struct meters *meters, int meter);
