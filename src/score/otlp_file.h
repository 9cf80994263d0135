/* Reads events from a file with one OTLP/JSON request a line. earshot-otlp(7) has the format. */
#pragma once

#include "base/problem.h"
#include "score/csv/text_input.h"
#include "wire/events.h"

enum { OTLP_LINE_MAX = 16 << 20 };

struct otlp_totals {
	int64_t earliest_ns, latest_ns;    /* since the epoch */
	size_t earliest_line, latest_line; /* 0 without events */
	size_t n_timeless, first_timeless_line;
};

/* Returns 0, or -errno to stop the reading. */
typedef int otlp_file_output(void *context, const struct events *events, struct problem *problem);

bool otlp_file_is_next(const struct text_input *input);

/* Gives out the events of all spans and log records, and those of the joiner, in no order of time.
 * Returns 0 or -errno, with the name and line in problem. */
int otlp_file_read(struct text_input *input, const char *name, otlp_file_output *output, void *context,
                   struct otlp_totals *totals, struct problem *problem);
