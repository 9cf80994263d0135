/* The changes of the last half minute one by one, most striking first, for "ctl what" and "top". */
#pragma once

#include "base/clock.h"
#include "insight/change.h"

#define SURPRISES_SPAN_NS (30 * NS_PER_S)

enum { SURPRISES_MAX = 32 };

struct surprises {
	size_t length;
	/* The return from a change is one of its own, the other way. at_ns is when it last happened. */
	struct change surprise[SURPRISES_MAX];
	double weight[SURPRISES_MAX];
};

void surprises_find(struct surprises *surprises, const struct change *changes, size_t n_changes,
                    int64_t now_ns);
