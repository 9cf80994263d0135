#include "probes/log/stack.h"

#include "base/macros.h"
#include "probes/log/scan.h"

enum { MESSAGE_LINES_MAX = 20 };

static bool is_of_class(char c)
{
	return is_letter(c) || is_digit(c) || c == '.' || c == '$' || c == '_';
}

/* java.io.IOException: ..., or TypeError: ... */
static bool is_exception(struct text line)
{
	const struct text name = scan_take(&line, is_of_class);

	return name.length > strlen("Error") &&
	       (!line.length || text_starts(line, ": ") || text_starts(line, " [ERR_")) &&
	       (text_ends(name, "Exception") || text_ends(name, "Error") || text_ends(name, ".Throwable"));
}

static bool is_call_site(struct text line)
{
	return scan_take(&line, is_blank).length && text_starts(line, "at ") &&
	       (scan_holds(line, ":") || scan_holds(line, "("));
}

static bool is_goroutine(struct text line)
{
	return scan_fits(line, "goroutine 9") && text_ends(line, "]:");
}

static bool is_go_line(struct text line)
{
	struct text rest = line;

	return is_goroutine(line) || text_starts(line, "created by ") || text_starts(line, "[signal ") ||
	       text_starts(line, "exit status ") || text_starts(line, "runtime stack:") ||
	       text_starts(line, "...") || (scan_last(line) == ')' && scan_holds(scan_token(&rest), "("));
}

static bool is_traceback(struct text line)
{
	return text_starts(line, "Traceback (most recent call last)") ||
	       text_starts(line, "  + Exception Group Traceback");
}

static bool move(struct stack *stack, enum stack_place place)
{
	stack->place = place;
	return true;
}

/* One blank pads a level to its column, as in " INFO". */
static bool is_indented(struct text line, enum level level)
{
	return line.bytes[0] == '\t' || (line.bytes[0] == ' ' && (!level || scan_at(line, 1) == ' '));
}

static bool continues_trace(struct stack *stack, struct text line, enum level level)
{
	if (is_traceback(line))
		return stack->place == STACK_CHAINED && move(stack, STACK_PYTHON);
	if (stack->place == STACK_RUST_MESSAGE)
		return move(stack, STACK_RUST);
	if (is_indented(line, level))
		return true;
	if (stack->place == STACK_PYTHON && (!level || is_exception(line) || text_starts(line, "Error: ")))
		return move(stack, STACK_CALLS);
	if (text_starts(line, "During handling of the above") || text_starts(line, "The above exception was"))
		return move(stack, STACK_CHAINED);
	if (stack->place == STACK_GO)
		return !level && is_go_line(line);
	if (stack->place == STACK_RUST)
		return text_starts(line, "stack backtrace:") || text_starts(line, "note: ");
	return text_starts(line, "Caused by:") || text_starts(line, "Node.js v") ||
	       text_equal(line, text_of("}"));
}

static bool continues_record(struct stack *stack, struct text line, enum level level)
{
	if (is_call_site(line) || text_starts(line, "Caused by:") || text_starts(line, "Stack backtrace:") ||
	    text_starts(line, "Stack (most recent call last)"))
		return move(stack, STACK_CALLS);
	if (stack->place == STACK_COMPLAINT) {
		if (is_traceback(line))
			return move(stack, STACK_PYTHON);
		if (is_exception(line))
			return move(stack, STACK_CALLS);
		if (!level && is_go_line(line))
			return move(stack, STACK_GO);
	}
	return !level && is_indented(line, level);
}

/* The level of the trace that this line starts, if it does. */
static enum level start_trace(struct stack *stack, struct text line)
{
	enum level level = LEVEL_ERROR;

	if (is_traceback(line)) {
		stack->place = STACK_PYTHON;
	} else if (text_starts(line, "Exception in thread ") || text_starts(line, "Unhandled exception")) {
		stack->place = scan_last(line) == ':' ? STACK_CHAINED : STACK_CALLS; /* Python's, or Java's */
	} else if (text_starts(line, "panic: ") || text_starts(line, "fatal error: ")) {
		stack->place = STACK_GO;
		level = LEVEL_FATAL;
	} else if (is_goroutine(line)) {
		stack->place = STACK_GO;
	} else if (text_starts(line, "thread '") && scan_holds(line, " panicked at ")) {
		stack->place = scan_last(line) == ':' ? STACK_RUST_MESSAGE : STACK_RUST;
		level = LEVEL_FATAL;
	} else if (is_exception(line) || is_call_site(line)) {
		stack->place = STACK_CALLS;
	} else {
		return LEVEL_NONE;
	}
	return level;
}

bool stack_starts_event(struct stack *stack, struct text line, enum level *level)
{
	if (stack->n_message_lines && is_call_site(line)) {
		stack->n_message_lines = 0;
		return !move(stack, MAX(stack->place, STACK_CALLS));
	}
	if (stack->place >= STACK_CALLS
	            ? continues_trace(stack, line, *level)
	            : stack->place != STACK_OUTSIDE && continues_record(stack, line, *level)) {
		if (is_exception(line) || text_starts(line, "Caused by:"))
			stack->n_message_lines = MESSAGE_LINES_MAX;
		return false;
	}

	const enum level of_trace = start_trace(stack, line);

	if (!of_trace)
		stack->place = *level >= LEVEL_WARN ? STACK_COMPLAINT : *level ? STACK_RECORD : STACK_OUTSIDE;
	*level = MAX(*level, of_trace);
	if (*level)
		stack->n_message_lines = *level >= LEVEL_ERROR ? MESSAGE_LINES_MAX : 0;
	else if (stack->n_message_lines)
		stack->n_message_lines--;
	return true;
}

void stack_rest(struct stack *stack)
{
	if (stack->place == STACK_COMPLAINT)
		stack->place = STACK_RECORD;
}
