/* Which cogs are behind the incidents that go on now, as "what" would list them. */
#pragma once

#include "insight/insight.h"

enum { FOCUS_CAUSES_MAX = 32 };

/* Starts as zeros. */
struct focus {
	uint32_t generation; /* changes with anything that focus_on() depends on */
	int64_t due_ns;
	float depth; /* the greatest of the causes' */
	size_t n_causes;
	struct focus_cause {
		struct kept_text type, source;
		float depth; /* glides to 1 while its incident lasts, and then to 0 */
		bool is_open;
	} cause[FOCUS_CAUSES_MAX];
};

/* Call it after insight_advance(). It looks a few times a second, and costs nothing in between. */
void focus_follow(struct focus *focus, const struct insight *insight, int64_t now_ns);
void focus_clear(struct focus *focus);

/* How far a cog is in front, from 0 to focus->depth. One that shares a voice cannot be there by itself. */
float focus_on(const struct focus *focus, const struct cog *cog, bool has_own_voice);
