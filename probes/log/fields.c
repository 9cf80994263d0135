#include "probes/log/fields.h"

#include "base/macros.h"
#include "probes/log/level.h"
#include "probes/log/scan.h"

#include <stdlib.h>

enum { ENVELOPES_MAX = 2 };

static const struct {
	struct text key;
	enum field field;
} names[] = {
	{ TEXT("level"), FIELD_LEVEL },
	{ TEXT("lvl"), FIELD_LEVEL },
	{ TEXT("severity"), FIELD_LEVEL },
	{ TEXT("levelname"), FIELD_LEVEL },
	{ TEXT("level_name"), FIELD_LEVEL },
	{ TEXT("loglevel"), FIELD_LEVEL },
	{ TEXT("log_level"), FIELD_LEVEL },
	{ TEXT("log.level"), FIELD_LEVEL },
	{ TEXT("severity_text"), FIELD_LEVEL },
	{ TEXT("severitytext"), FIELD_LEVEL },
	{ TEXT("@level"), FIELD_LEVEL },
	{ TEXT("@l"), FIELD_LEVEL },
	{ TEXT("priority"), FIELD_LEVEL },
	{ TEXT("time"), FIELD_TIME },
	{ TEXT("ts"), FIELD_TIME },
	{ TEXT("t"), FIELD_TIME },
	{ TEXT("timestamp"), FIELD_TIME },
	{ TEXT("@timestamp"), FIELD_TIME },
	{ TEXT("@t"), FIELD_TIME },
	{ TEXT("asctime"), FIELD_TIME },
	{ TEXT("time_local"), FIELD_TIME },
	{ TEXT("time_iso8601"), FIELD_TIME },
	{ TEXT("msec"), FIELD_TIME },
	{ TEXT("__realtime_timestamp"), FIELD_TIME },
	{ TEXT("log"), FIELD_WRAPPED },
	{ TEXT("status"), FIELD_STATUS },
	{ TEXT("status_code"), FIELD_STATUS },
	{ TEXT("statuscode"), FIELD_STATUS },
	{ TEXT("downstreamstatus"), FIELD_STATUS },
	{ TEXT("request"), FIELD_REQUEST },
	{ TEXT("path"), FIELD_REQUEST },
	{ TEXT("uri"), FIELD_REQUEST },
	{ TEXT("url"), FIELD_REQUEST },
	{ TEXT("request_uri"), FIELD_REQUEST },
	{ TEXT("requestpath"), FIELD_REQUEST },
	{ TEXT("req"), FIELD_REQUEST },
	{ TEXT("method"), FIELD_REQUEST },
	{ TEXT("requesturl"), FIELD_REQUEST },
	{ TEXT("url.path"), FIELD_REQUEST },
	{ TEXT("url.original"), FIELD_REQUEST },
	{ TEXT("http.request.method"), FIELD_REQUEST },
	{ TEXT("http.method"), FIELD_REQUEST },
	{ TEXT("http.url"), FIELD_REQUEST },
	{ TEXT("request_method"), FIELD_REQUEST },
	{ TEXT("requestmethod"), FIELD_REQUEST },
	{ TEXT("response_code"), FIELD_STATUS },
	{ TEXT("http_status"), FIELD_STATUS },
	{ TEXT("http.status_code"), FIELD_STATUS },
	{ TEXT("http.response.status_code"), FIELD_STATUS },
	{ TEXT("error_severity"), FIELD_LEVEL },
	{ TEXT("s"), FIELD_LEVEL },
	{ TEXT("start_time"), FIELD_TIME },
	{ TEXT("startutc"), FIELD_TIME },
	{ TEXT("size"), FIELD_SIZE },
	{ TEXT("bytes"), FIELD_SIZE },
	{ TEXT("bytes_sent"), FIELD_SIZE },
	{ TEXT("body_bytes_sent"), FIELD_SIZE },
	{ TEXT("logger"), FIELD_LOGGER },
	{ TEXT("logger_name"), FIELD_LOGGER },
	{ TEXT("log.logger"), FIELD_LOGGER },
	{ TEXT("sourcecontext"), FIELD_LOGGER },
	{ TEXT("caller"), FIELD_LOGGER },
	{ TEXT("target"), FIELD_LOGGER },
};

static enum field field_of(struct text key)
{
	static uint64_t of_length[32]; /* which names to try, since most keys are none of ours */
	static bool is_indexed;

	_Static_assert(COUNT_OF(names) <= 64, "a bit for each name");
	for (size_t i = 0; !is_indexed && i < COUNT_OF(names); i++)
		of_length[names[i].key.length] |= UINT64_C(1) << i;
	is_indexed = true;
	if (text_equal(key, (struct text)TEXT("MESSAGE")))
		return FIELD_WRAPPED;
	for (uint64_t left = key.length < COUNT_OF(of_length) ? of_length[key.length] : 0; left;
	     left &= left - 1)
		if (scan_is(key, names[__builtin_ctzll(left)].key))
			return names[__builtin_ctzll(left)].field;
	return N_FIELDS;
}

/* A program's own "priority" or "method" gives way to a better field. */
static bool is_last_resort(struct text key)
{
	return scan_is(key, (struct text)TEXT("priority")) || text_ends(key, "ethod");
}

int fields_status_of(struct text value)
{
	const int status = value.length == 3 ? scan_integer(value, 3) : 0;

	return status >= 100 && status < 600 ? status : 0;
}

static bool is_level(const struct fields *fields, struct text key, struct text value)
{
	if (key.length == 1) /* MongoDB's "s" follows its "t" */
		return fields->keys[FIELD_TIME].length == 1 && is_upper(scan_at(value, 0)) &&
		       level_of_value(value);
	/* Only the journal's PRIORITY is syslog's number. */
	return level_of_value(value) && !(is_last_resort(key) && value.length < 3 && !is_upper(key.bytes[1]));
}

static void keep(struct fields *fields, struct text key, struct text value, bool is_of_request)
{
	const enum field field = field_of(key);

	if (field == FIELD_REQUEST && !fields->values[FIELD_METHOD].length && text_ends(key, "ethod"))
		fields->values[FIELD_METHOD] = value;
	if (field == N_FIELDS || (fields->values[field].length && !is_last_resort(fields->keys[field])))
		return;
	if (field == FIELD_LEVEL && (is_of_request || !is_level(fields, key, value)))
		return;
	if (field == FIELD_WRAPPED && is_of_request)
		return;
	if (field == FIELD_STATUS) {
		if (!fields_status_of(value))
			return;
		fields->is_status_of_reply = is_of_request || key.length > strlen("status");
	}
	fields->keys[field] = key;
	fields->values[field] = value;
}

static bool is_json_gap(char c)
{
	return is_blank(c) || c == ',' || c == ':';
}

static bool is_json_scalar(char c)
{
	return !is_blank(c) && c != ',' && c != '}';
}

static struct text take_json_value(struct text *text)
{
	const struct text whole = *text;
	size_t depth = 0;

	if (scan_at(*text, 0) == '"')
		return scan_quoted(text);
	if (!is_one_of(scan_at(*text, 0), "{["))
		return scan_take(text, is_json_scalar);
	do {
		const char c = text->bytes[0];

		depth += c == '{' || c == '[';
		depth -= c == '}' || c == ']';
		if (c == '"')
			scan_quoted(text);
		else
			*text = scan_from(*text, 1);
	} while (depth && text->length);
	return (struct text){ whole.bytes, whole.length - text->length };
}

static inline bool take_member(struct text *text, struct text *key, struct text *value)
{
	scan_take(text, is_json_gap);
	if (scan_at(*text, 0) != '"')
		return false;
	*key = scan_quoted(text);
	scan_take(text, is_json_gap);
	*value = take_json_value(text);
	return true;
}

bool fields_take_member(struct text *text, struct text *key, struct text *value)
{
	return take_member(text, key, value);
}

bool fields_is_envelope(struct text key)
{
	static const struct text keys[] = { TEXT("log"),        TEXT("req"),      TEXT("request"),
		                            TEXT("res"),        TEXT("response"), TEXT("httprequest"),
		                            TEXT("http"),       TEXT("url"),      TEXT("fields"),
		                            TEXT("properties"), TEXT("payload") };

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (scan_is(key, keys[i]))
			return true;
	return false;
}

static void read_object(struct fields *fields, struct text object, int depth, bool is_of_request)
{
	struct text key, value;

	for (object = scan_from(object, 1); take_member(&object, &key, &value);)
		if (!fields_is_object(value) || !fields_is_envelope(key))
			keep(fields, key, value, is_of_request);
		else if (depth < ENVELOPES_MAX)
			read_object(fields, value, depth + 1, is_of_request || !scan_is(key, text_of("log")));
}

void fields_read_json(struct fields *fields, struct text line)
{
	read_object(fields, line, 0, false);
}

static bool is_of_key(char c)
{
	return is_filled(c) && c != '=' && c != '"';
}

__attribute__((always_inline)) /* so that the text stays in registers */
static inline bool
take_pair(struct text *text, struct text *key, struct text *value)
{
	while (text->length) {
		scan_take(text, is_blank);
		*key = scan_take(text, is_of_key);
		if (scan_at(*text, 0) == '"') {
			scan_quoted(text);
		} else if (scan_at(*text, 0) == '=') {
			*text = scan_from(*text, 1);
			*value = scan_at(*text, 0) == '"' ? scan_quoted(text) : scan_take(text, is_filled);
			return true;
		}
	}
	return false;
}

bool fields_take_pair(struct text *text, struct text *key, struct text *value)
{
	return take_pair(text, key, value);
}

void fields_read_logfmt(struct fields *fields, struct text line)
{
	struct text key, value;

	while (take_pair(&line, &key, &value))
		keep(fields, key, value, false);
}

/* The journal writes a message that has colour in it as [27,91,...]. */
static struct text decode_bytes(struct text array, char *out)
{
	size_t length = 0;

	while (array = scan_from(array, 1), scan_take(&array, is_blank), scan_fits(array, "9")) {
		const char c = (char)scan_integer(scan_take(&array, is_digit), 3);

		out[length++] = (char)(c == '\n' ? ' ' : c);
		scan_take(&array, is_blank);
	}
	return (struct text){ out, length };
}

/* Only ASCII bears on what a line is, so other code points stay as they are written. */
struct text fields_unescape(struct text value, char *out)
{
	size_t length = 0;

	if (scan_at(value, 0) == '[' && value.bytes[-1] != '"')
		return decode_bytes(value, out);
	for (size_t at = 0; at < value.length; at++) {
		char c = value.bytes[at];

		if (scan_fits(scan_from(value, at), "\\u009")) {
			c = (char)strtol((char[]){ value.bytes[at + 4], scan_at(value, at + 5), '\0' }, NULL,
			                 16);
			at += 5;
		} else if (c == '\\' && is_one_of(scan_at(value, at + 1), "nrt\"\\/")) {
			c = value.bytes[++at];
			c = (char)(c == 't' ? '\t' : is_letter(c) ? ' ' : c);
		}
		out[length++] = c;
	}
	return (struct text){ out, length };
}
