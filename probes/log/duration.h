/* Which field of a request is its duration, and in what unit. */
#pragma once

#include "base/problem.h"
#include "probes/log/figure.h"

enum { DURATION_RULES_MAX = 16 };

/* The user's own: --duration FIELD:UNIT. Starts zeroed. */
struct duration_rules {
	struct duration_rule {
		struct text field;
		const struct figure_unit *unit;
	} all[DURATION_RULES_MAX];
	size_t count;
};

/* Borrows the rule. Returns 0 or -errno. */
int duration_add_rule(struct duration_rules *rules, const char *rule, struct problem *problem);

/* In JSON or logfmt. These two leave figure as it is unless they return true. */
bool duration_find_field(struct figure *figure, struct text fields, const struct duration_rules *rules);

/* In the column of a line of text that a rule names. */
bool duration_find_column(struct figure *figure, struct text line, const struct duration_rules *rules);

/* The unit of a field that always has the same one, or NULL. */
const struct figure_unit *duration_unit_of(struct text key, const struct duration_rules *rules);
