/* What changed from one run to another, and which of it is a regression. */
#pragma once

#include "insight/compare/growth.h"
#include "insight/compare/summary.h"

enum { COMPARISON_CHANGES_MAX = 1024, COMPARISON_CAVEATS_MAX = 4 };

struct change_list {
	size_t length;
	struct change change[COMPARISON_CHANGES_MAX]; /* the likeliest cause first */
};

struct comparison {
	struct change_list causes, regressions;
	struct growths growths; /* empty, until growths_find() fills it */
	double before_s, after_s;
	size_t n_caveats;
	const char *caveat[COMPARISON_CAVEATS_MAX]; /* sentences on what could not be compared */
};

/* Both summaries are finished. A regression is worse by more than the share, which is 0.2
 * for 20%, and may be INFINITY. Returns a malloc()ed comparison, or NULL without memory. */
struct comparison *comparison_new(const struct summary *before, const struct summary *after, double share);

/* One object, and a newline. */
void comparison_write_json(const struct comparison *comparison, FILE *out);
