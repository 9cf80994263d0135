#include "otlp/json.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>

struct attribute_list {
	struct otlp_attribute *attribute;
	size_t capacity;
};

/* The first failure is kept, and what is read after it is empty. */
struct decoder {
	const struct otlp_sink *sink; /* NULL while checking */
	struct attribute_list resource, record;
	struct problem *problem;
	int error;
};

static void refuse(struct decoder *decoder, const char *key, const char *wanted)
{
	if (!decoder->error)
		decoder->error = problem_set(decoder->problem, -EINVAL, "\"%s\" must be %s", key, wanted);
}

/* A null is the same as no field. */
static const json_t *field(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_null(value) ? NULL : value;
}

static const json_t *typed_field(struct decoder *decoder, const json_t *object, const char *key,
                                 json_type type, const char *wanted)
{
	const json_t *value = field(object, key);

	if (!value || json_typeof(value) == type)
		return value;
	refuse(decoder, key, wanted);
	return NULL;
}

static const json_t *read_object(struct decoder *decoder, const json_t *object, const char *key)
{
	return typed_field(decoder, object, key, JSON_OBJECT, "an object");
}

static const json_t *read_list(struct decoder *decoder, const json_t *object, const char *key)
{
	const json_t *list = typed_field(decoder, object, key, JSON_ARRAY, "an array of objects");

	for (size_t i = 0; i < json_array_size(list); i++)
		if (!json_is_object(json_array_get(list, i)))
			refuse(decoder, key, "an array of objects");
	return decoder->error ? NULL : list;
}

static struct text text_of_string(const json_t *value)
{
	return json_is_string(value) ? (struct text){ json_string_value(value), json_string_length(value) }
	                             : text_of("");
}

static struct text read_text(struct decoder *decoder, const json_t *object, const char *key)
{
	return text_of_string(typed_field(decoder, object, key, JSON_STRING, "a string"));
}

static bool to_integer(const json_t *value, int64_t *number)
{
	if (json_is_integer(value)) {
		*number = json_integer_value(value);
		return true;
	}
	if (json_is_real(value)) {
		const double real = json_real_value(value);

		*number = real >= -0x1p63 && real < 0x1p63 ? (int64_t)real : 0;
		return (double)*number == real;
	}

	const struct text digits = text_of_string(value);
	char *end;

	errno = 0;
	*number = strtoll(digits.bytes, &end, 10);
	return digits.length && !errno && end == digits.bytes + digits.length;
}

static int64_t read_integer(struct decoder *decoder, const json_t *object, const char *key)
{
	const json_t *value = field(object, key);
	int64_t number = 0;

	if (value && !to_integer(value, &number))
		refuse(decoder, key, "a whole number of 64 bits");
	return number;
}

static int64_t read_time(struct decoder *decoder, const json_t *object, const char *key)
{
	const int64_t ns = read_integer(decoder, object, key);

	if (ns < 0)
		refuse(decoder, key, "a time after 1970");
	return ns;
}

/* names ends with NULL. A value from a later version of the protocol is 0, as if it were left out. */
static int read_enum(struct decoder *decoder, const json_t *object, const char *key, const char *const *names)
{
	const json_t *value = field(object, key);
	int64_t number = -1;

	if (value && !json_is_string(value) && !to_integer(value, &number))
		refuse(decoder, key, "a number or a name");
	if (json_is_string(value) && !to_integer(value, &number))
		number = -1;
	for (int i = 0; value && names[i]; i++)
		if (number == i || text_equal(text_of_string(value), text_of(names[i])))
			return i;
	return 0;
}

/* Leaves id alone if there is none. */
static void read_id(struct decoder *decoder, const json_t *object, const char *key, uint8_t *id, size_t size)
{
	const struct text hex = read_text(decoder, object, key);

	if (!hex.length)
		return;
	if (hex.length != 2 * size || strspn(hex.bytes, "0123456789abcdefABCDEF") != hex.length) {
		refuse(decoder, key, size == 8 ? "16 hex digits" : "32 hex digits");
		return;
	}
	for (size_t i = 0; i < hex.length; i++) {
		const char digit = hex.bytes[i];

		id[i / 2] =
			(uint8_t)(id[i / 2] << 4 | (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10));
	}
}

static uint64_t read_span_id(struct decoder *decoder, const json_t *object, const char *key)
{
	uint8_t bytes[8] = { 0 };
	uint64_t id = 0;

	read_id(decoder, object, key, bytes, sizeof(bytes));
	for (size_t i = 0; i < sizeof(bytes); i++)
		id = id << 8 | bytes[i];
	return id;
}

/* The list grows only while checking, so that memory cannot run out halfway through giving. */
static struct otlp_attributes read_attributes(struct decoder *decoder, const json_t *object,
                                              struct attribute_list *list)
{
	const json_t *pairs = read_list(decoder, object, "attributes");
	const size_t n_pairs = json_array_size(pairs);
	size_t length = 0;

	if (n_pairs > list->capacity) {
		struct otlp_attribute *grown = reallocarray(list->attribute, n_pairs, sizeof(*grown));

		if (!grown) {
			decoder->error = problem_set(decoder->problem, -ENOMEM, "out of memory");
			return (struct otlp_attributes){ 0 };
		}
		*list = (struct attribute_list){ grown, n_pairs };
	}
	for (size_t i = 0; i < n_pairs; i++) {
		const json_t *pair = json_array_get(pairs, i);
		const json_t *value = read_object(decoder, pair, "value");
		const struct otlp_attribute attribute = {
			.key = read_text(decoder, pair, "key"),
			.text = read_text(decoder, value, "stringValue"),
			.number = read_integer(decoder, value, "intValue"),
		};

		if (field(value, "stringValue") || field(value, "intValue"))
			list->attribute[length++] = attribute;
	}
	return (struct otlp_attributes){ length, list->attribute };
}

static void read_span(struct decoder *decoder, const json_t *object, struct otlp_attributes resource,
                      struct text scope)
{
	static const char *const kinds[] = { "SPAN_KIND_UNSPECIFIED",
		                             "SPAN_KIND_INTERNAL",
		                             "SPAN_KIND_SERVER",
		                             "SPAN_KIND_CLIENT",
		                             "SPAN_KIND_PRODUCER",
		                             "SPAN_KIND_CONSUMER",
		                             NULL };
	static const char *const codes[] = { "STATUS_CODE_UNSET", "STATUS_CODE_OK", "STATUS_CODE_ERROR",
		                             NULL };
	enum { STATUS_CODE_ERROR = 2 };
	const json_t *status = read_object(decoder, object, "status");
	struct otlp_span span = {
		.resource = resource,
		.attributes = read_attributes(decoder, object, &decoder->record),
		.span_id = read_span_id(decoder, object, "spanId"),
		.parent_id = read_span_id(decoder, object, "parentSpanId"),
		.name = read_text(decoder, object, "name"),
		.status_message = read_text(decoder, status, "message"),
		.kind = (enum span_kind)read_enum(decoder, object, "kind", kinds),
		.has_failed = read_enum(decoder, status, "code", codes) == STATUS_CODE_ERROR,
		.start_ns = read_time(decoder, object, "startTimeUnixNano"),
		.end_ns = read_time(decoder, object, "endTimeUnixNano"),
	};

	(void)scope;
	read_id(decoder, object, "traceId", span.trace_id, sizeof(span.trace_id));
	if (decoder->sink && decoder->sink->span)
		decoder->sink->span(decoder->sink->context, &span);
}

#define LEVEL(name)                                                                                          \
	"SEVERITY_NUMBER_" name, "SEVERITY_NUMBER_" name "2", "SEVERITY_NUMBER_" name "3",                   \
		"SEVERITY_NUMBER_" name "4"

static void read_log(struct decoder *decoder, const json_t *object, struct otlp_attributes resource,
                     struct text scope)
{
	static const char *const severities[] = { "SEVERITY_NUMBER_UNSPECIFIED",
		                                  LEVEL("TRACE"),
		                                  LEVEL("DEBUG"),
		                                  LEVEL("INFO"),
		                                  LEVEL("WARN"),
		                                  LEVEL("ERROR"),
		                                  LEVEL("FATAL"),
		                                  NULL };
	const int64_t ns = read_time(decoder, object, "timeUnixNano");
	const int64_t observed_ns = read_time(decoder, object, "observedTimeUnixNano");
	struct otlp_log log = {
		.resource = resource,
		.attributes = read_attributes(decoder, object, &decoder->record),
		.scope = scope,
		.severity_text = read_text(decoder, object, "severityText"),
		.body = read_text(decoder, read_object(decoder, object, "body"), "stringValue"),
		.severity = read_enum(decoder, object, "severityNumber", severities),
		.ns = ns ? ns : observed_ns,
	};

	read_id(decoder, object, "traceId", log.trace_id, sizeof(log.trace_id));
	if (decoder->sink && decoder->sink->log)
		decoder->sink->log(decoder->sink->context, &log);
}

/* Traces and logs are nested alike, under other keys. */
struct signal {
	const char *resources, *scopes, *records;
	void (*read)(struct decoder *, const json_t *, struct otlp_attributes resource, struct text scope);
};

static void read_resource(struct decoder *decoder, const json_t *object, const struct signal *signal)
{
	const struct otlp_attributes resource =
		read_attributes(decoder, read_object(decoder, object, "resource"), &decoder->resource);
	const json_t *scopes = read_list(decoder, object, signal->scopes);

	for (size_t i = 0; i < json_array_size(scopes); i++) {
		const json_t *scope = json_array_get(scopes, i);
		const struct text name = read_text(decoder, read_object(decoder, scope, "scope"), "name");
		const json_t *records = read_list(decoder, scope, signal->records);

		for (size_t k = 0; k < json_array_size(records) && !decoder->error; k++)
			signal->read(decoder, json_array_get(records, k), resource, name);
	}
}

static void read_request(struct decoder *decoder, const json_t *request)
{
	static const struct signal signals[] = { { "resourceSpans", "scopeSpans", "spans", read_span },
		                                 { "resourceLogs", "scopeLogs", "logRecords", read_log } };

	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		const json_t *resources = read_list(decoder, request, signals[i].resources);

		for (size_t k = 0; k < json_array_size(resources); k++)
			read_resource(decoder, json_array_get(resources, k), &signals[i]);
	}
}

static int explain(const json_error_t *error, struct problem *problem)
{
	char cause[TEXT_ESCAPED_SIZE(JSON_ERROR_TEXT_LENGTH)];

	if (json_error_code(error) == json_error_out_of_memory)
		return problem_set(problem, -ENOMEM, "out of memory");
	return problem_set(problem, -EINVAL, "bad JSON at byte %d: %s", error->position,
	                   text_escape(text_of(error->text), cause, sizeof(cause)));
}

int otlp_json_decode(struct text json, const struct otlp_sink *sink, struct problem *problem)
{
	struct decoder decoder = { .problem = problem };
	json_error_t error;
	json_t *request = json_loadb(json.length ? json.bytes : "", json.length, JSON_ALLOW_NUL, &error);

	if (!request)
		return explain(&error, problem);
	if (!json_is_object(request))
		decoder.error = problem_set(problem, -EINVAL, "an OTLP request must be a JSON object");
	read_request(&decoder, request);
	decoder.sink = sink;
	if (!decoder.error)
		read_request(&decoder, request);
	json_decref(request);
	free(decoder.resource.attribute);
	free(decoder.record.attribute);
	return decoder.error;
}
