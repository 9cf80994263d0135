/* The findings of a file of events. */
#pragma once

#include "cli/common/preset_options.h"
#include "findings/findings.h"
#include "score/excerpt.h"

/* Uses up the score and its mixes. The options are as for a render. Returns 0 or -errno; findings_free() is
 * due either way. */
int findings_read(struct findings *findings, struct score *score, const struct excerpt_range *range,
                  const struct preset_options *options, struct problem *problem);
