/* A take's stacks: a tree of frames, and a pyramid with a series for each frame. Its counts are the
 * microseconds of which that frame was the innermost, with a quality of 0 for busy and 1 for waiting. */
#pragma once

#include "cli/report/pyramid.h"
#include "score/excerpt.h"

/* Writes an object with the pyramid's levels, and the block of the frames: a JSON array of [parent's index or
 * -1, name, place]. Sets is_cut if there were too many, so that some stacks end early. Returns 0 or -errno.
 */
int flame_write(struct score *score, const struct excerpt_range *range, const struct pyramid_plan *plan,
                struct blocks *blocks, bool *is_cut, FILE *json, struct problem *problem);
