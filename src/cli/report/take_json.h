/* The plain facts of a take, for the report's index. */
#pragma once

#include "insight/profile/profile.h"
#include "score/score.h"

/* The members name, from, to, gaps and clock. */
void take_json_write_outline(const struct score_outline *outline, const char *name, int64_t from_ns,
                             int64_t to_ns, FILE *out);

/* A string: one sentence on where the time of the least idle source went, or nothing. */
void take_json_write_profile(const struct profiles *profiles, FILE *out);
