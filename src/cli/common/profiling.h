/* Reads the stacks of a score into profiles. */
#pragma once

#include "insight/profile/profile.h"
#include "score/score.h"

enum { SOURCE_SET_MAX = 16 };

/* Starts zeroed. */
struct source_set {
	size_t length;
	struct kept_text name[SOURCE_SET_MAX];
};

/* Does nothing once it is full. */
void source_set_add(struct source_set *set, struct text name);
bool source_set_has(const struct source_set *set, struct text name);

/* Of the score's time from from_ns to to_ns, and of every source if only is NULL. Returns 0, after which
 * profiles_free() is due, or -errno. */
int profiling_read(struct profiles **out, struct score *score, int64_t from_ns, int64_t to_ns,
                   const struct source_set *only, struct problem *problem);
