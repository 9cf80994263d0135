/* When a change began, to within a few events: the latest ones keep their own times, which bins do not. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

/* Events closer than this share a mark, so that the marks reach back two seconds at any rate. */
#define ONSET_MARK_NS (12 * NS_PER_MS)

enum { ONSET_MARKS = 168 };

struct onset_mark {
	int64_t ns;
	float count, quality_sum;
};

/* Starts as zeros. The ring comes with the second mark, since a flood of names never gets that far. */
struct onset_marks {
	uint64_t length; /* of all that there have been */
	struct onset_mark first;
	struct onset_mark *ring; /* of ONSET_MARKS, or NULL */
};

void onset_marks_release(struct onset_marks *marks);

/* The next mark. Without memory, it is the first again. */
struct onset_mark *onset_marks_extend(struct onset_marks *marks, int64_t ns);

static inline void onset_marks_add(struct onset_marks *marks, int64_t ns, float count, float mean)
{
	struct onset_mark *mark =
		marks->ring ? &marks->ring[(marks->length - 1) % ONSET_MARKS] : &marks->first;

	if (!marks->length || ns - mark->ns >= ONSET_MARK_NS)
		mark = onset_marks_extend(marks, ns);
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
