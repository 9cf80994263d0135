/* Events of one cog, however they arrived: a single tick, or a run scattered over a span. */
#pragma once

#include "base/text.h"

#include <stdint.h>

struct events {
	struct text type, source; /* at most WIRE_TEXT_MAX bytes each */
	struct text note;
	int64_t start_ns;
	uint32_t span_ns; /* 0 puts them all at start_ns */
	uint64_t count;
	float mean, peak; /* one of the events is at peak, and the rest at mean */

	/* A live server's. */
	bool is_late;    /* shifted, having missed their time */
	bool is_thinned; /* from a source that is too loud */
};
