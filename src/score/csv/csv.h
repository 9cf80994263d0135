/* Reads events from CSV as people save it, in the order of its rows. earshot-csv(5) has the format. */
#pragma once

#include "base/problem.h"
#include "score/csv/text_input.h"
#include "wire/events.h"

struct csv;

/* What the rows read so far have shown. */
struct csv_totals {
	bool counts_from_first;            /* the times are dates or epoch times */
	bool is_local;                     /* they are dates without a zone, counted as if in UTC */
	bool may_be_serial_dates;          /* the times, read as seconds, look like a spreadsheet's days */
	int64_t earliest_ns, latest_ns;    /* spans included */
	size_t earliest_line, latest_line; /* 0 without events */
	size_t n_clamped, first_clamped_line;
	size_t unknown_unit_line; /* the first, or 0 */
};

/* Borrows input and name, and finds the columns. Returns 0 or -errno, with the name and line in problem. */
int csv_open(struct csv **out, struct text_input *input, const char *name, struct problem *problem);
void csv_close(struct csv *csv);

/* Returns 1, 0 at the end, or -errno. The events are good until the next call. A row that counts no events
 * is left out, and one too long for a span comes in pieces. */
int csv_next(struct csv *csv, const struct events **events, struct problem *problem);

const struct csv_totals *csv_totals(const struct csv *csv);
