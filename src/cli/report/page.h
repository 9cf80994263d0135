/* The report's text: the page itself, and then for each input its sound and its figures, as inert blocks. */
#pragma once

#include "cli/report/lanes.h"
#include "insight/compare/comparison.h"

struct page_section {
	const char *name, *warning;
	double from_s, speed;
	double seconds;                 /* of the input */
	const struct wall_clock *clock; /* or NULL */
	const struct overview *overview;
	const struct lanes *lanes;
};

/* A failed write shows in ferror(out). */
void page_begin(FILE *out);
void page_begin_sound(FILE *out);
void page_end_sound(FILE *out);

/* These two return 0 or -ENOMEM. */
int page_write_section(FILE *out, const struct page_section *section, struct problem *problem);
int page_write_comparison(FILE *out, const struct summary *before, const struct summary *after,
                          struct problem *problem);
