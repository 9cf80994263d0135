/* A first reading of a score: what stood out in all of it, and which cogs were busiest. Bounded memory. */
#pragma once

#include "insight/surprises.h"
#include "score/excerpt.h"

enum { SURVEY_SURPRISES_MAX = 200, SURVEY_COGS_MAX = 8192 };

struct tally {
	uint64_t hash;
	double count; /* 0 for a free place; an upper bound once the survey is crowded */
	struct kept_text type, source;
};

/* Starts as zeros. */
struct survey {
	size_t n_surprises, n_cogs;
	bool has_more_surprises, has_more_cogs;
	struct surprise surprise[SURVEY_SURPRISES_MAX]; /* most striking first, on the score's clock */
	struct tally cog[SURVEY_COGS_MAX];              /* busiest first */
};

uint64_t survey_hash(struct text type, struct text source);

/* Reads from from_ns to end_ns, which is included, and rewinds the score. Returns 0 or -errno. */
int survey_take(struct survey *survey, struct score *score, int64_t from_ns, int64_t end_ns,
                struct problem *problem);
