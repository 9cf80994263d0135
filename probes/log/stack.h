/* Makes one event of a stack trace, from Python, Java, Node, .NET, Go or Rust. */
#pragma once

#include "probes/log/level.h"

enum stack_place {
	STACK_OUTSIDE,
	STACK_RECORD,    /* after a line with a level */
	STACK_COMPLAINT, /* after a warning or worse, which a trace may belong to */
	STACK_CALLS,
	STACK_PYTHON,  /* its calls, which the exception follows */
	STACK_CHAINED, /* between two of Python's tracebacks */
	STACK_GO,
	STACK_RUST_MESSAGE,
	STACK_RUST,
};

/* One for each log. Starts zeroed. */
struct stack {
	enum stack_place place;
	int n_message_lines; /* that may yet come between an exception and its calls */
};

/* Takes each line that is not blank, with the level in its header. Returns false if it only continues an
 * event. Raises *level if it starts a trace. */
bool stack_starts_event(struct stack *stack, struct text line, enum level *level);

/* The log has been quiet, so a trace that starts now is news. */
void stack_rest(struct stack *stack);
