/* A line of earshot-send's input: TYPE [QUALITY]. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

#define PAIR_DEFAULT_QUALITY 0.5F

struct pair {
	struct text type; /* borrowed from the line; empty if it holds no event */
	float quality;
};

/* Both return 0 or -EINVAL. */
int pair_parse(struct pair *pair, struct text line, struct problem *problem);
int pair_parse_quality(float *quality, struct text text, struct problem *problem);
