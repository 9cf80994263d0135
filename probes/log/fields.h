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
	FIELD_DURATION,
	FIELD_SIZE,
	N_FIELDS
};

/* Starts zeroed. Values are still escaped, and a missing one has no length. */
struct fields {
	struct text keys[N_FIELDS], values[N_FIELDS];
};

void fields_read_json(struct fields *fields, struct text line);
void fields_read_logfmt(struct fields *fields, struct text line);

/* Writes the inside of a JSON string to out, which has as much room. */
struct text fields_unescape(struct text value, char *out);
