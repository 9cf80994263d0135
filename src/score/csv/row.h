/* Turns the cells of a CSV row into events. */
#pragma once

#include "score/csv/columns.h"
#include "wire/batch.h"
#include "wire/events.h"

/* A set of decimal marks. */
enum { MARK_POINT = 1, MARK_COMMA = 2 };

struct row {
	struct events events; /* borrows from the cells; its span is not set */
	int64_t span_ns;
	enum time_base base;
	unsigned marks;        /* those that can only be decimal */
	unsigned unclear_mark; /* the time's, if it might separate thousands */
	bool is_clamped, has_unknown_unit;
	char unescaped[4][WIRE_TEXT_MAX + 1];
};

/* Returns 0 or -EINVAL. */
int row_read(struct row *row, const struct cells *cells, const struct columns *columns,
             struct problem *problem);
