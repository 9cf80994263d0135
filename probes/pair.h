/* A line of earshot-send's input: TYPE [VALUE [DETAIL]]. */
#pragma once

#include "base/problem.h"
#include "wire/events.h"

#define PAIR_DEFAULT_QUALITY 0.5F

struct pair {
	struct text type;   /* borrowed from the line; empty if it holds no event */
	struct text detail; /* borrowed too */
	float quality;
	enum unit unit;
};

/* Both return 0 or -EINVAL. A value is a quality, or a number with its unit, and sets only those two. */
int pair_parse(struct pair *pair, struct text line, struct problem *problem);
int pair_parse_value(struct pair *pair, struct text text, struct problem *problem);
