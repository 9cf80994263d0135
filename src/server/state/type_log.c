#include "server/state/type_log.h"

#include "base/macros.h"
#include "base/random.h"
#include "wire/batch.h"

#include <stdlib.h>

enum { SLOTS = 16384, WAITING_SIZE = 1 << 18 };

struct type_log {
	size_t n_types, length;
	uint64_t hash[SLOTS]; /* 0 for a free one */
	char waiting[WAITING_SIZE];
};

struct type_log *type_log_new(void)
{
	return calloc(1, sizeof(struct type_log));
}

void type_log_free(struct type_log *type_log)
{
	free(type_log);
}

void type_log_announce(struct type_log *type_log, struct text type, const char *effect)
{
	const uint64_t hash = random_hash(0, type.bytes, type.length) | UINT64_C(1) << 63;
	const size_t room = sizeof(type_log->waiting) - type_log->length;
	char escaped[TEXT_ESCAPED_SIZE(WIRE_TEXT_MAX)];
	size_t slot = hash % SLOTS;

	if (type_log->n_types > TYPE_LOG_TYPES_MAX || room < 2 * sizeof(escaped))
		return;
	for (; type_log->hash[slot]; slot = (slot + 1) % SLOTS)
		if (type_log->hash[slot] == hash)
			return;
	type_log->hash[slot] = hash;

	char *line = type_log->waiting + type_log->length;

	if (type_log->n_types++ == TYPE_LOG_TYPES_MAX)
		snprintf(line, room, "(further types play unannounced: see \"earshot ctl stats\")\n");
	else
		snprintf(line, room, "%-24s -> %s\n", text_escape(type, escaped, sizeof(escaped)), effect);
	type_log->length += strlen(line);
}

size_t type_log_take(struct type_log *type_log, char *out, size_t size)
{
	const char *last = memrchr(type_log->waiting, '\n', MIN(type_log->length, size));
	const size_t length = last ? (size_t)(last + 1 - type_log->waiting) : 0;

	memcpy(out, type_log->waiting, length);
	type_log->length -= length;
	if (length)
		memmove(type_log->waiting, type_log->waiting + length, type_log->length);
	return length;
}
