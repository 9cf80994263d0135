#include "probes/log/record.h"

#include "base/macros.h"
#include "probes/log/header.h"
#include "probes/log/logger.h"
#include "probes/log/prefix.h"
#include "probes/log/route.h"
#include "probes/log/scan.h"
#include "probes/log/stamp.h"
#include "wire/quality.h"

enum { REQUEST_SHOWN_MAX = 200, DIGITS_SHOWN_MAX = 24, UNIT_SHOWN_MAX = 16, WRAPPINGS_MAX = 4 };

static const struct {
	struct text type;
	float quality;
} of_level[] = {
	[LEVEL_TRACE] = { TEXT("log.trace"), 0.1f }, [LEVEL_DEBUG] = { TEXT("log.debug"), 0.2f },
	[LEVEL_INFO] = { TEXT("log.info"), 0.4f },   [LEVEL_WARN] = { TEXT("log.warn"), 0.6f },
	[LEVEL_ERROR] = { TEXT("log.error"), 0.8f }, [LEVEL_FATAL] = { TEXT("log.error"), 1 },
};

static void take_fields(struct record *record, const struct fields *fields, struct text body,
                        const struct duration_rules *rules)
{
	if (fields->values[FIELD_LEVEL].length)
		record->level = level_of_value(fields->values[FIELD_LEVEL]);
	if (fields->values[FIELD_TIME].length && record->time.bytes == record->line.bytes)
		record->time = fields->values[FIELD_TIME];
	if (fields->values[FIELD_LOGGER].length)
		record->logger = fields->values[FIELD_LOGGER];
	access_read_fields(&record->access, fields, body, rules);
}

/* Returns whether it wraps a line, which then takes its place. */
static bool read_json(struct record *record, struct text *body, struct lines *lines,
                      const struct duration_rules *rules)
{
	static char unescaped[LINES_SIZE_MAX];
	struct fields fields = { 0 };

	fields_read_json(&fields, *body);
	take_fields(record, &fields, *body, rules);
	if (!fields.values[FIELD_WRAPPED].length)
		return false;

	struct text wrapped = fields_unescape(fields.values[FIELD_WRAPPED], unescaped);

	if (!lines_next(lines, &wrapped, body) && !lines_finish(lines, body)) /* for its colour */
		*body = text_of("");
	record->logger = text_of(""); /* the collector's, in bytes that the next wrapping may reuse */
	while (scan_last(*body) == ' ')
		body->length--;
	return true;
}

static bool is_json(struct text body)
{
	return text_starts(body, "{\"") || text_starts(body, "{ \"");
}

/* Fields may follow a message: as JSON from zap's console encoder, or as logfmt from slog and Lograge. */
static void read_trailing_request(struct access *access, struct text body, const struct duration_rules *rules)
{
	const struct text json = scan_last(body) == '}' ? scan_find(body, "{\"") : text_of("");

	if (!json.length && !memchr(body.bytes, '=', body.length))
		return;

	struct fields fields = { 0 };

	if (json.length)
		fields_read_json(&fields, json);
	else
		fields_read_logfmt(&fields, body);
	access_read_fields(access, &fields, json.length ? json : body, rules);
}

/* Sets the level to the text's own, or none. Returns false if it only adds detail to the line before. */
static bool read_text(struct record *record, struct text body, const struct prefix *prefix,
                      const struct duration_rules *rules)
{
	struct header header = { 0 };

	record->level = LEVEL_NONE;
	access_read_text(&record->access, body, rules);
	if (record->access.has_no_level || prefix->is_level_own)
		return true;
	if (header_is_pair(body))
		header.pairs = body;
	else
		record->level = header_find_level(&header, body, prefix->ends_in_time);
	if (header.pairs.length) {
		struct fields fields = { 0 };

		fields_read_logfmt(&fields, header.pairs);
		take_fields(record, &fields, header.pairs, rules);
	} else if (!record->access.status) {
		read_trailing_request(&record->access, body, rules);
	}
	if (!record->level && header.pairs.bytes == body.bytes) /* pid=7 ERROR ... */
		record->level = header_find_level(&header, body, prefix->ends_in_time);
	if (record->level >= LEVEL_WARN && header.level_token.length && !record->logger.length)
		record->logger = logger_find(&header);
	return !header.is_detail;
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

/* The program's own line, from inside any prefixes and JSON. The innermost level is the one that counts. */
static struct text unwrap(struct record *record, struct prefix *prefix, struct reader *reader,
                          const struct duration_rules *rules)
{
	struct text body = record->line;

	for (int depth = 0;; depth++) {
		*prefix = (struct prefix){ .level = record->level };
		body = prefix_remove(prefix, body);
		record->level = prefix->level;
		if (depth == WRAPPINGS_MAX || !is_json(body) ||
		    !read_json(record, &body, &reader->unwrapped, rules))
			return body;
	}
}

void record_read(struct record *record, struct text line, struct reader *reader,
                 const struct duration_rules *rules)
{
	struct stack *stack = &reader->stack;
	struct prefix prefix;

	*record = (struct record){ .line = line, .time = line, .logger = text_of("") };

	const struct text body = unwrap(record, &prefix, reader, rules);
	const enum level given = record->level;

	if (!text_trim(body).length || is_java_heading(body))
		return;
	if (!is_json(body) && !read_text(record, body, &prefix, rules))
		return;

	/* A collector gives its level to every line of a trace, so that cannot tell where the trace ends. */
	enum level own = prefix.is_level_own ? given : record->level;

	record->level = own ? own : given;
	record->is_event = stack_starts_event(stack, body, &own) || record->access.status;
	if (record->is_event && !own && given >= LEVEL_WARN)
		stack->place = STACK_COMPLAINT;
	record->level = MAX(record->level, stack->place >= STACK_CALLS ? own : LEVEL_NONE);
	record->is_first_request = record->access.status && !reader->has_request;
	reader->has_request |= record->is_first_request;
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
	char route[DETAIL_MAX];
	char *end = note;
	const bool has_figure = figure->digits.length || figure->unit;

	if (access->request.length)
		end = mempcpy(append(end, access->request, REQUEST_SHOWN_MAX), ", ", 2);
	for (int place = 100; place; place /= 10)
		*end++ = (char)('0' + access->status / place % 10);
	if (figure->digits.length) {
		end = append(mempcpy(end, ", ", 2), figure->digits, DIGITS_SHOWN_MAX);
		end = append(mempcpy(end, " ", 1), figure_unit_name(figure), UNIT_SHOWN_MAX);
	}
	event_sink->hear(
		event_sink->context,
		&(struct single_event){ .type = types[access->status / 100 - 1],
	                                .note = { note, (size_t)(end - note) },
	                                .quality = has_figure ? figure_quality(figure) : 0,
	                                .unit = has_figure ? figure_scale(figure) : UNIT_NONE,
	                                .detail = route_of(access->request, access->method, route) });
}

void record_tell(const struct record *record, const struct event_sink *event_sink)
{
	if (!record->is_event)
		return;
	if (record->access.status)
		tell_request(&record->access, event_sink);
	if (record->level)
		event_sink->hear(
			event_sink->context,
			&(struct single_event){ .type = of_level[record->level].type,
		                                .note = record->line,
		                                .quality = of_level[record->level].quality,
		                                .detail = record->level >= LEVEL_WARN
		                                                  ? text_shorten(record->logger, DETAIL_MAX)
		                                                  : text_of("") });
	else if (!record->access.status)
		event_sink->hear(
			event_sink->context,
			&(struct single_event){ .type = text_of("log.line"),
		                                .note = record->line,
		                                .quality = quality_of_size((double)record->line.length),
		                                .unit = UNIT_SIZE });
}
