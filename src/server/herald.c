#include "server/herald.h"

#include "base/macros.h"
#include "base/random.h"
#include "wire/batch.h"

#include <stdlib.h>

enum { SLOTS = 16384, WAITING_SIZE = 1 << 18 };

struct herald {
	size_t n_types, length;
	uint64_t hash[SLOTS]; /* 0 for a free one */
	char waiting[WAITING_SIZE];
};

struct herald *herald_new(void)
{
	return calloc(1, sizeof(struct herald));
}

void herald_free(struct herald *herald)
{
	free(herald);
}

void herald_announce(struct herald *herald, struct text type, const char *effect)
{
	const uint64_t hash = random_hash(0, type.bytes, type.length) | UINT64_C(1) << 63;
	const size_t room = sizeof(herald->waiting) - herald->length;
	char escaped[TEXT_ESCAPED_SIZE(WIRE_TEXT_MAX)];
	size_t slot = hash % SLOTS;

	if (herald->n_types > HERALD_TYPES_MAX || room < 2 * sizeof(escaped))
		return;
	for (; herald->hash[slot]; slot = (slot + 1) % SLOTS)
		if (herald->hash[slot] == hash)
			return;
	herald->hash[slot] = hash;

	char *line = herald->waiting + herald->length;

	if (herald->n_types++ == HERALD_TYPES_MAX)
		snprintf(line, room, "(further types play unannounced: see \"earshot ctl stats\")\n");
	else
		snprintf(line, room, "%-24s -> %s\n", text_escape(type, escaped, sizeof(escaped)), effect);
	herald->length += strlen(line);
}

size_t herald_take(struct herald *herald, char *out, size_t size)
{
	const char *last = memrchr(herald->waiting, '\n', MIN(herald->length, size));
	const size_t length = last ? (size_t)(last + 1 - herald->waiting) : 0;

	memcpy(out, herald->waiting, length);
	herald->length -= length;
	if (length)
		memmove(herald->waiting, herald->waiting + length, herald->length);
	return length;
}
