/* The user's own types: --match TYPE=REGEX. */
#pragma once

#include "base/problem.h"
#include "probes/log/record.h"

enum { MATCHES_MAX = 64 };

/* Starts zeroed. */
struct matches {
	struct match *all[MATCHES_MAX];
	size_t count;
};

/* Borrows the rule. Returns 0 or -errno. */
int matches_add(struct matches *matches, const char *rule, struct problem *problem);
void matches_clear(struct matches *matches);

/* One event for each rule that the line matches. */
void matches_tell(const struct matches *matches, struct text line, const struct duration_rules *rules,
                  const struct event_sink *event_sink);
