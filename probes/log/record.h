/* What one line of a log says, whatever its format, and the events that it makes. */
#pragma once

#include "probes/log/access.h"
#include "probes/log/lines.h"
#include "probes/log/stack.h"
#include "wire/events.h"

/* What is kept from one line of a log to the next. Starts zeroed. */
struct reader {
	struct stack stack;
	struct lines unwrapped; /* the latest line that came inside JSON */
	bool has_request;
};

struct record {
	struct text line;
	struct text time; /* where to look for its stamp */
	bool is_event;    /* neither blank nor the continuation of one */
	bool is_first_request;
	enum level level;
	struct text logger; /* of a warning or an error, where the line names it */
	struct access access;
};

/* Where events go, still without a time. The type lasts for ever, and the
 * other texts only for the call. */
struct event_sink {
	void (*hear)(void *context, struct single_event *event);
	void *context;
};

/* The record borrows from the reader and the line, which has at most LINES_SIZE_MAX bytes. */
void record_read(struct record *record, struct text line, struct reader *reader,
                 const struct duration_rules *rules);

void record_tell(const struct record *record, const struct event_sink *event_sink);
