#include "osc/message.h"

#include "wire/batch.h"

#include <errno.h>
#include <math.h>

#define ZERO_BYTE "\xc0\x80"

/* liblo reads a blob's length without checking that it is there. */
static bool may_hold_blob(const uint8_t *bytes, size_t size)
{
	const size_t types_at = (strnlen((const char *)bytes, size) + 4) / 4 * 4;

	return types_at < size &&
	       memchr(bytes + types_at, LO_BLOB, strnlen((const char *)bytes + types_at, size - types_at));
}

int osc_message_decode(struct osc_message *message, const uint8_t *bytes, size_t size,
                       struct problem *problem)
{
	*message = (struct osc_message){ .address = (const char *)bytes };
	if (!size || bytes[0] != '/')
		return problem_set(problem, -EBADMSG, "that is not an OSC message");
	if (may_hold_blob(bytes, size))
		return problem_set(problem, -EBADMSG, "no address takes a blob");
	/* Senders from before OSC 1.0 leave out the types of a message without arguments. */
	if (size % 4 == 0 && size - strnlen(message->address, size) - 1 < 4)
		message->message = lo_message_new();
	else
		message->message = lo_message_deserialise((void *)bytes, size, NULL);
	if (!message->message)
		return problem_set(problem, -EBADMSG, "the OSC message is malformed");
	message->types = lo_message_get_types(message->message);
	message->n_arguments = lo_message_get_argc(message->message);
	return 0;
}

void osc_message_release(struct osc_message *message)
{
	if (message->message)
		lo_message_free(message->message);
	message->message = NULL;
}

static int type_of(const struct osc_message *message, int index)
{
	return index < message->n_arguments ? message->types[index] : 0;
}

/* Wide arguments can be misaligned, so they are copied out. */
static const void *bytes_of(const struct osc_message *message, int index)
{
	return lo_message_get_argv(message->message)[index];
}

bool osc_message_number(const struct osc_message *message, int index, double *value)
{
	const int type = type_of(message, index);
	lo_arg argument;

	if (type == LO_TRUE || type == LO_FALSE) {
		*value = type == LO_TRUE;
	} else if (type == LO_INT32 || type == LO_FLOAT) {
		memcpy(&argument, bytes_of(message, index), 4);
		*value = type == LO_INT32 ? (double)argument.i : argument.f;
	} else if (type == LO_INT64 || type == LO_DOUBLE) {
		memcpy(&argument, bytes_of(message, index), 8);
		*value = type == LO_INT64 ? (double)argument.h : argument.d;
	} else {
		return false;
	}
	return isfinite(*value);
}

bool osc_message_string(const struct osc_message *message, int index, struct text *value)
{
	if (type_of(message, index) != LO_STRING && type_of(message, index) != LO_SYMBOL)
		return false;
	*value = text_of(bytes_of(message, index));
	return true;
}

bool osc_message_count(const struct osc_message *message, int index, uint64_t *value)
{
	if (type_of(message, index) != LO_INT64)
		return false;
	memcpy(value, bytes_of(message, index), sizeof(*value));
	return true;
}

void osc_add_name(lo_message message, struct text name)
{
	char string[2 * WIRE_TEXT_MAX + 1];
	char *end = string;

	for (size_t i = 0; i < MIN(name.length, WIRE_TEXT_MAX); i++)
		end = name.bytes[i] ? mempcpy(end, &name.bytes[i], 1) : mempcpy(end, ZERO_BYTE, 2);
	*end = '\0';
	lo_message_add_string(message, string);
}

struct text osc_restore_name(struct text name, char *out)
{
	size_t length = 0;

	for (size_t i = 0; i < name.length; i++) {
		const bool is_zero = i + 1 < name.length && !memcmp(name.bytes + i, ZERO_BYTE, 2);

		out[length++] = (char)(is_zero ? '\0' : name.bytes[i]);
		i += is_zero;
	}
	return (struct text){ out, length };
}
