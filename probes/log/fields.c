#include "probes/log/fields.h"

#include "base/macros.h"
#include "probes/log/level.h"
#include "probes/log/scan.h"

#include <stdlib.h>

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
	{ TEXT("request_time"), FIELD_DURATION },
	{ TEXT("rt"), FIELD_DURATION },
	{ TEXT("duration"), FIELD_DURATION },
	{ TEXT("duration_ms"), FIELD_DURATION },
	{ TEXT("duration_us"), FIELD_DURATION },
	{ TEXT("latency"), FIELD_DURATION },
	{ TEXT("latency_ms"), FIELD_DURATION },
	{ TEXT("responsetime"), FIELD_DURATION },
	{ TEXT("size"), FIELD_SIZE },
	{ TEXT("bytes"), FIELD_SIZE },
	{ TEXT("bytes_sent"), FIELD_SIZE },
	{ TEXT("body_bytes_sent"), FIELD_SIZE },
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
	return scan_is(key, (struct text)TEXT("priority")) || scan_is(key, (struct text)TEXT("method"));
}

static void keep(struct fields *fields, struct text key, struct text value)
{
	const enum field field = field_of(key);

	if (field == N_FIELDS || (fields->values[field].length && !is_last_resort(fields->keys[field])))
		return;
	if (field == FIELD_LEVEL &&
	    (!level_of_value(value) ||
	     (is_last_resort(key) && is_digit(value.bytes[0]) && !is_upper(key.bytes[1]))))
		return; /* only the journal's PRIORITY is syslog's number */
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

/* Removes the next key and its value from the inside of an object. */
static bool take_member(struct text *text, struct text *key, struct text *value)
{
	scan_take(text, is_json_gap);
	if (scan_at(*text, 0) != '"')
		return false;
	*key = scan_quoted(text);
	scan_take(text, is_json_gap);
	*value = take_json_value(text);
	return true;
}

/* Other objects are the program's data, whose "level" is not the line's. */
static bool is_envelope(struct text key)
{
	static const struct text keys[] = { TEXT("log"), TEXT("req"),      TEXT("request"),
		                            TEXT("res"), TEXT("response"), TEXT("httprequest") };

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (scan_is(key, keys[i]))
			return true;
	return false;
}

void fields_read_json(struct fields *fields, struct text line)
{
	struct text key, value;

	for (line = scan_from(line, 1); take_member(&line, &key, &value);) {
		if (scan_at(value, 0) == '{' && value.bytes[-1] != '"' && is_envelope(key))
			for (struct text inner = scan_from(value, 1); take_member(&inner, &key, &value);)
				keep(fields, key, value);
		else
			keep(fields, key, value);
	}
}

static bool is_of_key(char c)
{
	return is_filled(c) && c != '=' && c != '"';
}

void fields_read_logfmt(struct fields *fields, struct text line)
{
	while (line.length) {
		scan_take(&line, is_blank);

		const struct text key = scan_take(&line, is_of_key);

		if (scan_at(line, 0) == '"') {
			scan_quoted(&line);
		} else if (scan_at(line, 0) == '=') {
			line = scan_from(line, 1);
			keep(fields, key,
			     scan_at(line, 0) == '"' ? scan_quoted(&line) : scan_take(&line, is_filled));
		}
	}
}

/* Only ASCII bears on what a line is, so other code points stay as they are written. */
struct text fields_unescape(struct text value, char *out)
{
	size_t length = 0;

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
