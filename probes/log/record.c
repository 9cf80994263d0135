#include "probes/log/record.h"

#include "base/macros.h"
#include "probes/log/header.h"
#include "probes/log/scan.h"
#include "probes/log/stamp.h"
#include "wire/quality.h"

enum { REQUEST_SHOWN_MAX = 200, DIGITS_SHOWN_MAX = 24, UNIT_SHOWN_MAX = 16 };

static const struct {
	struct text type;
	float quality;
} of_level[] = {
	[LEVEL_TRACE] = { TEXT("log.trace"), 0.1f }, [LEVEL_DEBUG] = { TEXT("log.debug"), 0.2f },
	[LEVEL_INFO] = { TEXT("log.info"), 0.4f },   [LEVEL_WARN] = { TEXT("log.warn"), 0.6f },
	[LEVEL_ERROR] = { TEXT("log.error"), 0.8f }, [LEVEL_FATAL] = { TEXT("log.error"), 1 },
};

static void take_fields(struct record *record, const struct fields *fields)
{
	if (fields->values[FIELD_LEVEL].length)
		record->level = level_of_value(fields->values[FIELD_LEVEL]);
	if (fields->values[FIELD_TIME].length && record->time.bytes == record->line.bytes)
		record->time = fields->values[FIELD_TIME];
	access_read_fields(&record->access, fields);
}

/* Returns the line that it wraps, or else itself. */
static struct text read_json(struct record *record, struct text body, struct lines *lines)
{
	static char unescaped[LINES_SIZE_MAX];
	struct fields fields = { 0 };

	fields_read_json(&fields, body);
	take_fields(record, &fields);
	if (!fields.values[FIELD_WRAPPED].length)
		return body;

	struct text wrapped = fields_unescape(fields.values[FIELD_WRAPPED], unescaped);

	if (!lines_next(lines, &wrapped, &body)) /* for its colour */
		lines_finish(lines, &body);
	while (scan_last(body) == ' ')
		body.length--;
	return body;
}

static bool is_json(struct text body)
{
	return text_starts(body, "{\"") || text_starts(body, "{ \"");
}

static void read_text(struct record *record, struct text body)
{
	struct text pairs = { "", 0 };

	access_read_text(&record->access, body);
	if (record->level || record->access.is_common)
		return;
	if (header_is_pair(body))
		pairs = body;
	else
		record->level = header_find_level(body, &pairs);
	if (pairs.length) {
		struct fields fields = { 0 };

		fields_read_logfmt(&fields, pairs);
		take_fields(record, &fields);
	}
	if (!record->level && pairs.bytes == body.bytes) /* pid=7 ERROR ... */
		record->level = header_find_level(body, &pairs);
}

/* java.util.logging gives the time and the method a line of their own, above the level. */
static bool is_java_heading(struct text body)
{
	if (scan_at(body, 3) != ' ' || !stamp_month_of(scan_token(&body)) ||
	    scan_last(scan_token(&body)) != ',')
		return false;
	for (int i = 0; i < 2; i++)
		scan_token(&body);
	if (!text_ends(scan_token(&body), "M") || !scan_token(&body).length)
		return false;
	scan_token(&body);
	return !body.length;
}

void record_read(struct record *record, struct text line, struct reader *reader)
{
	struct stack *stack = &reader->stack;

	*record = (struct record){ .line = line, .time = line };

	struct text body = header_unwrap(line, &record->level);

	/* JSON in JSON, as when Docker keeps a program's JSON lines. */
	for (int depth = 0; depth < 2 && is_json(body); depth++) {
		const struct text outer = body;

		body = read_json(record, outer, &reader->unwrapped);
		if (body.bytes == outer.bytes)
			break;
	}

	const enum level given = record->level;

	if (!text_trim(body).length || is_java_heading(body))
		return;
	if (!is_json(body))
		read_text(record, body);

	/* A collector gives its level to every line of a trace, so that cannot tell where the trace ends. */
	enum level own = given && !is_json(body) ? LEVEL_NONE : record->level;

	record->is_event = stack_starts_event(stack, body, &own) || record->access.status;
	if (record->is_event && !own && given >= LEVEL_WARN)
		stack->place = STACK_COMPLAINT;
	record->level = MAX(record->level, stack->place >= STACK_CALLS ? own : LEVEL_NONE);
}

static char *append(char *out, struct text text, size_t limit)
{
	text = text_shorten(text, limit);
	return mempcpy(out, text.bytes, text.length);
}

/* Its note is "GET /cart HTTP/1.1, 503, 0.012 s". */
static void tell_request(const struct access *access, const struct event_sink *event_sink)
{
	static const struct text types[] = { TEXT("http.1xx"), TEXT("http.2xx"), TEXT("http.3xx"),
		                             TEXT("http.4xx"), TEXT("http.5xx") };
	const struct figure *figure = &access->figure;
	char note[REQUEST_SHOWN_MAX + DIGITS_SHOWN_MAX + UNIT_SHOWN_MAX + sizeof(", 200,  ")];
	char *end = mempcpy(append(note, access->request, REQUEST_SHOWN_MAX), ", ", 2);

	for (int place = 100; place; place /= 10)
		*end++ = (char)('0' + access->status / place % 10);
	if (figure->digits.length) {
		end = append(mempcpy(end, ", ", 2), figure->digits, DIGITS_SHOWN_MAX);
		end = append(mempcpy(end, " ", 1), figure_unit_name(figure), UNIT_SHOWN_MAX);
	}
	event_sink->hear(event_sink->context, types[access->status / 100 - 1], figure_quality(figure),
	                 (struct text){ note, (size_t)(end - note) });
}

void record_tell(const struct record *record, const struct event_sink *event_sink)
{
	if (!record->is_event)
		return;
	if (record->access.status)
		tell_request(&record->access, event_sink);
	if (record->level)
		event_sink->hear(event_sink->context, of_level[record->level].type,
		                 of_level[record->level].quality, record->line);
	else if (!record->access.status)
		event_sink->hear(event_sink->context, text_of("log.line"),
		                 quality_of_size((double)record->line.length), record->line);
}
