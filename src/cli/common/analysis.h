/* The changes in a file of events, found as a live server would have found them. */
#pragma once

#include "insight/insight.h"
#include "patch/preset/preset.h"
#include "score/excerpt.h"

struct analysis {
	size_t n_changes;
	struct change *changes; /* on the score's clock; the caller frees them */
	struct blind_spots blind_spots;
};

/* Reads from the start, which shows what was usual, up to and including end_ns. Each run also goes to also,
 * unless that is NULL. The preset gives units to events without one. Returns 0 or -errno. */
int analysis_read(struct analysis *analysis, struct score *score, const struct preset *preset, int64_t end_ns,
                  excerpt_output *also, void *context, struct problem *problem);
