/* When a change began, to within a few events: the latest ones keep their own times, which bins do not. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

/* Events closer than this share a mark, so that the marks reach back two seconds at any rate. */
#define ONSET_MARK_NS (12 * NS_PER_MS)

enum { ONSET_MARKS = 168 };

/* Starts as zeros. */
struct onset_marks {
	uint64_t length; /* of all that there have been */
	struct onset_mark {
		int64_t ns;
		float count, quality_sum;
	} mark[ONSET_MARKS];
};

static inline void onset_marks_add(struct onset_marks *marks, int64_t ns, float count, float mean)
{
	struct onset_mark *mark = &marks->mark[(marks->length - 1) % ONSET_MARKS];

	if (!marks->length || ns - mark->ns >= ONSET_MARK_NS) {
		mark = &marks->mark[marks->length++ % ONSET_MARKS];
		*mark = (struct onset_mark){ .ns = ns };
	}
	mark->count += count;
	mark->quality_sum += count * mean;
}

/* A step from one level to another, which is known to lie near a time. */
struct onset_step {
	bool is_of_rate;
	double before, after; /* events a second, or mean qualities */
	int64_t near_ns;
};

/* The likeliest time: that of the first event at the new level, or for a falling rate the last at the old. If
 * the marks do not reach back so far, it is near_ns. */
int64_t onset_find(const struct onset_marks *marks, const struct onset_step *step);
