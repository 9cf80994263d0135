/* The few fields that matter in a line of JSON or logfmt. A line that is cut short gives those that it has.
 */
#pragma once

#include "base/text.h"

enum field {
	FIELD_LEVEL,
	FIELD_TIME,
	FIELD_WRAPPED, /* a program's own line, inside Docker's or the journal's JSON */
	FIELD_STATUS,
	FIELD_REQUEST,
	FIELD_METHOD,
	FIELD_SIZE,
	FIELD_LOGGER,
	N_FIELDS
};

/* Starts zeroed. Values are still escaped, and a missing one has no length. */
struct fields {
	struct text keys[N_FIELDS], values[N_FIELDS];
	bool is_status_of_reply; /* by its name or its place, which a bare "status" does not tell */
};

void fields_read_json(struct fields *fields, struct text line);
void fields_read_logfmt(struct fields *fields, struct text line);

/* Remove the next key and its value, from the inside of a JSON object or from logfmt. */
bool fields_take_member(struct text *text, struct text *key, struct text *value);
bool fields_take_pair(struct text *text, struct text *key, struct text *value);

/* For a value from fields_take_member(). */
static inline bool fields_is_object(struct text value)
{
	return value.length && value.bytes[0] == '{' && value.bytes[-1] != '"';
}

/* Whether an object of that name describes the line or its request. Others are the program's data. */
bool fields_is_envelope(struct text key);

/* An HTTP status from 100 to 599, or 0. */
int fields_status_of(struct text value);

/* Writes the inside of a JSON string, or the journal's array of bytes, to out, which has as much room. */
struct text fields_unescape(struct text value, char *out);
