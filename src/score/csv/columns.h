/* Which cell of a CSV row holds what. */
#pragma once

#include "base/problem.h"
#include "score/csv/cells.h"
#include "score/csv/timestamp.h"

/* In the order of a file without a header. */
enum column {
	COLUMN_TIME,
	COLUMN_TYPE,
	COLUMN_QUALITY,
	COLUMN_SOURCE,
	COLUMN_COUNT,
	COLUMN_SPAN,
	COLUMN_PEAK,
	COLUMN_NOTE,
	COLUMN_UNIT,
	COLUMN_DETAIL,
	N_COLUMNS
};

struct columns {
	size_t index[N_COLUMNS]; /* SIZE_MAX for one that is absent */
	size_t width;            /* the most cells that a row may have */
	enum time_unit time_unit;
	bool are_named;
};

void columns_init_unnamed(struct columns *columns);

/* Returns 0 for a header. A row that names two columns but is no use gives -EINVAL, and any other -ENOENT. */
int columns_read_header(struct columns *columns, const struct cells *cells, struct problem *problem);
