/* Reads the usual row in one pass: no quotes or padding, numbers in plain digits, and no column of a run.
 * Whatever it reads, cells_split() and row_read() would read the same; all else is left to them. */
#pragma once

#include "score/csv/row.h"

enum {
	PLAIN_ROW_WIDTH_MAX = 32,
	PLAIN_ROW_OVERREAD = 16, /* bytes past a line's end that must be readable */
};

struct plain_layout {
	uint8_t column[PLAIN_ROW_WIDTH_MAX]; /* of each cell; N_COLUMNS for one that means nothing here */
	size_t width, width_min;
	enum time_unit time_unit;
	char separator;
	bool is_usual; /* starts with time,type,quality[,source] */
};

void plain_layout_init(struct plain_layout *layout, const struct columns *columns, char separator);

/* Returns the end of the line, which must have one, or NULL with rubbish in row. */
const char *plain_row_read(struct row *row, const char *at, const struct plain_layout *layout);
