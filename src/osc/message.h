/* One OSC message, checked, with its arguments converted as a controller would want. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

#include <lo/lo.h>

struct osc_message {
	const char *address; /* borrowed from the datagram */
	const char *types;
	int n_arguments;
	lo_message message;
};

/* Returns 0, after which it must be released, or -EBADMSG. */
int osc_message_decode(struct osc_message *message, const uint8_t *bytes, size_t size,
                       struct problem *problem);
void osc_message_release(struct osc_message *message);

/* These return false if the argument is missing or of another type. A number is any finite integer, float,
 * double or boolean. */
bool osc_message_number(const struct osc_message *message, int index, double *value);
bool osc_message_string(const struct osc_message *message, int index, struct text *value);
bool osc_message_count(const struct osc_message *message, int index, uint64_t *value);

/* An OSC string cannot hold a zero byte, so a name's travels as C0 80. Restoring needs name.length bytes. */
void osc_add_name(lo_message message, struct text name);
struct text osc_restore_name(struct text name, char *out);
