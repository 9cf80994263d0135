/* Reads a score into a summary, for diff and the report. */
#pragma once

#include "insight/compare/summary.h"
#include "patch/preset/preset.h"
#include "score/excerpt.h"

/* Patterns of the form TYPE[@SOURCE]. With none, every cog counts. */
struct cog_patterns {
	const char **pattern;
	size_t length;
};

/* Fills and finishes the summary, which is to be released in any case, and rewinds the score. The preset
 * gives units to events without one. Returns 0 or -errno. */
int summing_read(struct summary *summary, struct score *score, const struct preset *preset,
                 const struct excerpt_range *range, struct cog_patterns only, struct problem *problem);
