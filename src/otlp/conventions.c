#include "otlp/conventions.h"

#include "base/clock.h"
#include "base/macros.h"
#include "wire/detail.h"
#include "wire/statement.h"

enum field {
	POD,
	HOST,
	SERVICE,
	HTTP_METHOD,
	HTTP_STATUS,
	HTTP_ROUTE,
	HTTP_PATH,
	URL,
	DB_SYSTEM,
	DB_STATEMENT,
	DB_OPERATION,
	RPC_SYSTEM,
	MESSAGING_SYSTEM,
	DESTINATION,
	EXCEPTION,
	N_FIELDS
};

struct key {
	const char *name;
	size_t length;
	enum field field;
};

#define KEY(name, field)                                                                                     \
	{                                                                                                    \
		name, sizeof(name) - 1, field                                                                \
	}

static const struct key resource_keys[] = {
	KEY("k8s.pod.name", POD),
	KEY("host.name", HOST),
	KEY("service.name", SERVICE),
};

/* Where a field has two keys, the second is the older. */
static const struct key record_keys[] = {
	KEY("http.request.method", HTTP_METHOD),
	KEY("http.method", HTTP_METHOD),
	KEY("http.response.status_code", HTTP_STATUS),
	KEY("http.status_code", HTTP_STATUS),
	KEY("http.route", HTTP_ROUTE),
	KEY("url.path", HTTP_PATH),
	KEY("http.target", HTTP_PATH),
	KEY("url.full", URL),
	KEY("http.url", URL),
	KEY("db.system.name", DB_SYSTEM),
	KEY("db.system", DB_SYSTEM),
	KEY("db.query.text", DB_STATEMENT),
	KEY("db.statement", DB_STATEMENT),
	KEY("db.operation.name", DB_OPERATION),
	KEY("db.operation", DB_OPERATION),
	KEY("rpc.system.name", RPC_SYSTEM),
	KEY("rpc.system", RPC_SYSTEM),
	KEY("messaging.system", MESSAGING_SYSTEM),
	KEY("messaging.destination.name", DESTINATION),
	KEY("messaging.destination", DESTINATION),
	KEY("exception.type", EXCEPTION),
};

struct fields {
	const struct otlp_attribute *of[N_FIELDS];
};

static ALWAYS_INLINE void find_fields(struct fields *fields, struct otlp_attributes attributes,
                                      const struct key *keys, size_t n_keys)
{
	for (size_t i = 0; i < attributes.length; i++) {
		const struct otlp_attribute *attribute = &attributes.attribute[i];

		/* Unrolled, each comparison is with a constant. */
#pragma GCC unroll 32
		for (size_t k = 0; k < n_keys; k++)
			if (attribute->key.length == keys[k].length &&
			    !memcmp(attribute->key.bytes, keys[k].name, keys[k].length))
				fields->of[keys[k].field] = attribute;
	}
}

static struct fields fields_of(struct otlp_attributes resource, struct otlp_attributes attributes)
{
	struct fields fields = { 0 };

	find_fields(&fields, resource, resource_keys, COUNT_OF(resource_keys));
	find_fields(&fields, attributes, record_keys, COUNT_OF(record_keys));
	return fields;
}

static struct text text_in(const struct fields *fields, enum field field)
{
	return fields->of[field] ? fields->of[field]->text : text_of("");
}

static struct text either(struct text first, struct text second)
{
	return first.length ? first : second;
}

static bool is(struct text text, const char *word)
{
	return text_equal(text, text_of(word));
}

static struct text before(struct text text, char byte)
{
	const char *found = text.length ? memchr(text.bytes, byte, text.length) : NULL;

	return found ? (struct text){ text.bytes, (size_t)(found - text.bytes) } : text;
}

/* The separator stands only between two texts. first must be shorter than size. */
static struct text join(char *out, size_t size, struct text first, char separator, struct text second)
{
	size_t length = text_copy(out, first).length;

	if (length && second.length)
		out[length++] = separator;
	length += text_copy(out + length, text_shorten(second, size - length)).length;
	return (struct text){ out, length };
}

static struct text source_of(const struct fields *fields, char out[WIRE_TEXT_MAX])
{
	const struct text host = either(either(text_in(fields, POD), text_in(fields, HOST)), text_of("otlp"));

	return join(out, WIRE_TEXT_MAX, text_shorten(host, WIRE_TEXT_MAX / 2), '/',
	            either(text_in(fields, SERVICE), text_of("unknown_service")));
}

static struct text note_of(const uint8_t trace_id[16], struct text message, char out[WIRE_TEXT_MAX])
{
	char trace[] = "trace 0123456789abcdef0123456789abcdef";
	char *at = trace + strlen("trace ");
	unsigned any = 0;

	for (size_t i = 0; i < 16; i++) {
		*at++ = "0123456789abcdef"[trace_id[i] >> 4];
		*at++ = "0123456789abcdef"[trace_id[i] & 15];
		any |= trace_id[i];
	}
	return join(out, WIRE_TEXT_MAX, (struct text){ trace, any ? sizeof(trace) - 1 : 0 }, ' ', message);
}

/* The first digit of the status, or 0. Some senders write the status as a string. */
static int64_t status_class(const struct fields *fields)
{
	const struct otlp_attribute *status = fields->of[HTTP_STATUS];
	const int64_t digit = !status                    ? 0
	                      : status->text.length == 3 ? status->text.bytes[0] - '0'
	                                                 : status->number / 100;

	return digit >= 1 && digit <= 5 ? digit : 0;
}

/* Without the scheme, and without a user and password. */
static struct text host_and_path(struct text url)
{
	const size_t scheme_length = before(url, ':').length;

	if (url.length && text_starts(text_from(url, scheme_length), "://"))
		url = text_from(url, scheme_length + strlen("://"));

	const char *at = url.length ? memrchr(url.bytes, '@', before(url, '/').length) : NULL;

	return at ? text_from(url, (size_t)(at + 1 - url.bytes)) : url;
}

static struct text http_detail(const struct otlp_span *span, const struct fields *fields,
                               char out[DETAIL_MAX])
{
	char request[2 * DETAIL_MAX];
	const struct text url = host_and_path(before(before(text_in(fields, URL), '?'), '#'));
	struct text target = span->kind == SPAN_CLIENT ? url : text_in(fields, HTTP_ROUTE);

	target = either(target, before(text_in(fields, HTTP_PATH), '?'));
	if (!target.length && url.length)
		target = text_from(url, before(url, '/').length);
	if (!target.length)
		return detail_fold(span->name, out);
	return detail_fold(
		join(request, sizeof(request), text_shorten(text_in(fields, HTTP_METHOD), 16), ' ', target),
		out);
}

static const char *http_type(const struct otlp_span *span, const struct fields *fields)
{
	static const char *const served[] = { "http.request", "http.1xx", "http.2xx",
		                              "http.3xx",     "http.4xx", "http.5xx" };
	const int64_t digit = status_class(fields);

	if (span->kind == SPAN_CLIENT)
		return span->has_failed || digit >= 4 ? "call.error" : "call.http";
	return span->has_failed && digit < 4 ? "http.error" : served[digit];
}

static const char *name_database(const struct otlp_span *span, const struct fields *fields,
                                 struct text *detail, char out[DETAIL_MAX])
{
	const struct text system = text_in(fields, DB_SYSTEM);
	const struct text statement = text_in(fields, DB_STATEMENT);
	const struct text operation = text_in(fields, DB_OPERATION);

	if (is(system, "redis") || is(system, "valkey") || is(system, "memcached")) {
		/* Keys and values are not quoted, so only the command is kept. */
		*detail = detail_fold(before(either(operation, either(statement, span->name)), ' '), out);
		return span->has_failed ? "cache.error" : "cache.query";
	}
	if (is(system, "mysql") || is(system, "mariadb") || is(system, "mongodb") ||
	    is(system, "elasticsearch") || is(system, "opensearch") || text_starts(statement, "{"))
		*detail = statement_fold_double_quoted(statement, out);
	else
		*detail = statement_fold(statement, out);
	if (!detail->length)
		*detail = detail_fold(either(span->name, operation), out);
	return span->has_failed ? "db.error" : "db.query";
}

/* Returns the type. */
static const char *name_span(const struct otlp_span *span, const struct fields *fields, struct text *detail,
                             char out[DETAIL_MAX])
{
	const bool is_rpc = fields->of[RPC_SYSTEM];

	if (fields->of[DB_SYSTEM] || fields->of[DB_STATEMENT])
		return name_database(span, fields, detail, out);
	if (fields->of[MESSAGING_SYSTEM] || span->kind == SPAN_PRODUCER || span->kind == SPAN_CONSUMER) {
		*detail = detail_fold(either(text_in(fields, DESTINATION), span->name), out);
		if (span->has_failed)
			return "queue.error";
		return span->kind == SPAN_PRODUCER || text_ends(span->name, "publish") ||
		                       text_starts(span->name, "send")
		               ? "queue.send"
		               : "queue.receive";
	}
	/* A framework's inner spans repeat the request's attributes, and are no further requests. */
	if ((fields->of[HTTP_METHOD] || fields->of[HTTP_STATUS]) && !is_rpc && span->kind != SPAN_INTERNAL) {
		*detail = http_detail(span, fields, out);
		return http_type(span, fields);
	}
	*detail = detail_fold(span->name, out);
	if (span->kind == SPAN_CLIENT)
		return span->has_failed ? "call.error" : is_rpc ? "call.rpc" : "call.other";
	if (span->kind == SPAN_SERVER || (is_rpc && span->kind != SPAN_INTERNAL))
		return span->has_failed ? "rpc.error" : "rpc.request";
	return span->has_failed ? "span.error" : "span.done";
}

struct events otlp_span_events(const struct otlp_span *span, struct otlp_texts *texts)
{
	const struct fields fields = fields_of(span->resource, span->attributes);
	struct events events = {
		.source = source_of(&fields, texts->source),
		.note = note_of(span->trace_id, span->status_message, texts->note),
		.start_ns = MAX(span->start_ns, span->end_ns),
		.count = 1,
		.unit = UNIT_DURATION,
	};
	const uint64_t duration_ns = (uint64_t)events.start_ns - (uint64_t)span->start_ns;

	events.mean = events.peak = quality_of_duration((double)duration_ns / NS_PER_S);
	events.type = text_of(name_span(span, &fields, &events.detail, texts->detail));
	return events;
}

/* The first of the level's four numbers, or 0. */
static int severity_of_name(struct text name)
{
	static const struct {
		char start[4];
		int severity;
	} names[] = { { "tra", 1 },  { "fin", 5 },  { "deb", 5 },  { "inf", 9 },  { "not", 9 },
		      { "war", 13 }, { "err", 17 }, { "sev", 17 }, { "fat", 21 }, { "cri", 21 },
		      { "pan", 21 }, { "ale", 21 }, { "eme", 21 } };

	for (size_t i = 0; name.length >= 3 && i < COUNT_OF(names); i++)
		if (!strncasecmp(name.bytes, names[i].start, 3))
			return names[i].severity;
	return 0;
}

struct events otlp_log_events(const struct otlp_log *log, struct otlp_texts *texts)
{
	/* As earshot-log has them. */
	static const struct {
		const char *type;
		float quality;
	} levels[] = { { "log.line", 0.4F }, { "log.trace", 0.1F }, { "log.debug", 0.2F },
		       { "log.info", 0.4F }, { "log.warn", 0.6F },  { "log.error", 0.8F },
		       { "log.error", 1 } };
	const struct fields fields = fields_of(log->resource, log->attributes);
	const bool has_number = log->severity >= 1 && log->severity <= 24;
	const int level = ((has_number ? log->severity : severity_of_name(log->severity_text)) + 3) / 4;

	return (struct events){
		.type = text_of(levels[level].type),
		.source = source_of(&fields, texts->source),
		.note = note_of(log->trace_id, log->body, texts->note),
		.detail = detail_fold(either(text_in(&fields, EXCEPTION), log->scope), texts->detail),
		.start_ns = log->ns,
		.count = 1,
		.mean = levels[level].quality,
		.peak = levels[level].quality,
	};
}
