/* The findings of a file of events. */
#pragma once

#include "cli/what/findings.h"
#include "score/excerpt.h"

/* Uses up the score and its mixes. Returns 0 or -errno; findings_free() is due either way. */
int findings_read(struct findings *findings, struct score *score, const struct excerpt_range *range,
                  struct problem *problem);
