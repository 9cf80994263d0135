/* Splits one row of CSV into its cells. */
#pragma once

#include "base/text.h"

enum { CSV_LINE_MAX = 64 * 1024 };

struct cells {
	size_t length;                      /* without the empty ones at the end, so 0 for a blank row */
	size_t n_lines;                     /* more than 1 if a quoted cell holds line breaks */
	const char *next;                   /* where the next row starts */
	struct text cell[CSV_LINE_MAX + 1]; /* trimmed; they borrow from the input or from unquoted */
	char unquoted[CSV_LINE_MAX + 1];
};

/* *end must be a newline. Returns 0, -E2BIG past CSV_LINE_MAX, or -EINVAL for a quote out of place. */
int cells_split(struct cells *cells, const char *at, const char *end, char separator);

/* Where the next line starts, quotes or not. A line ends with LF, CRLF or CR. */
const char *cells_skip_line(const char *at, const char *end);

static inline struct text cells_at(const struct cells *cells, size_t index)
{
	return index < cells->length ? cells->cell[index] : (struct text){ "", 0 };
}
