/* Events of one cog, however they arrived: a single tick, or a run scattered over a span. */
#pragma once

#include "base/clock.h"
#include "base/text.h"
#include "wire/quality.h"

#include <stdint.h>

/* Far shorter than anything that is judged by time: a bin of history, a fleet's sample, a habit's stretch. */
#define TICK_GROUP_NS (5 * NS_PER_MS)

enum { DETAIL_MAX = 250, TICK_GROUP_TICKS_MAX = 128 };

struct events {
	struct text type, source; /* at most WIRE_TEXT_MAX bytes each */
	struct text note;
	int64_t start_ns;
	uint64_t count;
	uint32_t span_ns; /* 0 puts them all at start_ns */
	float mean, peak; /* one of the events is at peak, and the rest at mean */
	enum unit unit;
	struct text detail; /* what they were about, or empty; at most DETAIL_MAX bytes */

	uint32_t edit; /* in a score: the number of the last edit of the mix before they arrived, or 0 */
	uint16_t name_number; /* in a score: stands for the type, the source and the detail; or 0 */

	/* A live server's. */
	bool is_late;    /* shifted, having missed their time */
	bool is_thinned; /* from a source that is too loud */
};

/* One event, as a probe tells it. All but its type and its time may be left out. */
struct single_event {
	struct text type;
	struct text detail; /* what it was about: one of a few things, such as a route or a function */
	struct text note;   /* sent if this is the peak of its span and detail */
	int64_t time_ns;
	float quality;
	enum unit unit;
};

/* A time when the server did not listen. Silence in it is nobody's fault. */
struct gap {
	int64_t from_ns, to_ns;
};

/* Events of one cog that are so close in time that all but their sounding can be done once, for the whole. */
struct tick_group {
	const struct events *whole, *parts;
	size_t n_parts; /* at most TICK_GROUP_TICKS_MAX */
};

static inline struct tick_group tick_group_of(const struct events *events)
{
	return (struct tick_group){ events, events, 1 };
}
