/* What stood out in the last half minute, most striking first. */
#pragma once

#include "insight/changes.h"
#include "insight/insight.h"

#define SURPRISES_SPAN_NS (30 * NS_PER_S)

enum { SURPRISES_MAX = 32 };

struct kept_text {
	size_t length;
	char bytes[WIRE_TEXT_MAX];
};

struct surprise {
	int64_t ns; /* on the events' clock */
	enum change change;
	bool is_of_source;    /* its whole source came or left, and this was the busiest cog */
	double before, after; /* events a second up to SLOWER, and then quality */
	uint32_t n_peers;     /* unless 0, it differs from so many peers, and before is their median */
	int64_t odd_until_ns; /* when it last did */
	double weight;
	struct kept_text type, source, note;
};

/* Starts as zeros. */
struct surprises {
	size_t length;
	struct surprise surprise[SURPRISES_MAX];
};

/* text is at most WIRE_TEXT_MAX bytes long. */
static inline void kept_text_set(struct kept_text *kept, struct text text)
{
	kept->length = text_copy(kept->bytes, text).length;
}

static inline struct text kept_text(const struct kept_text *kept)
{
	return (struct text){ kept->bytes, kept->length };
}

/* Call it for each of the insight's cogs. All events before now_ns must have been added. */
void surprises_examine(struct surprises *surprises, const struct insight *insight, const struct watched *cog,
                       int64_t now_ns);
