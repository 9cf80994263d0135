/* Hashes and compares names a word at a time, since a cog is looked up for every event. */
#pragma once

#include "base/random.h"
#include "base/text.h"

/* The last eight bytes, or all of a shorter name in some order. */
static inline uint64_t name_tail(struct text name)
{
	const unsigned char *bytes = (const unsigned char *)name.bytes;
	uint64_t word;
	uint32_t first, last;

	if (name.length >= sizeof(word)) {
		memcpy(&word, bytes + name.length - sizeof(word), sizeof(word));
		return word;
	}
	if (name.length >= sizeof(first)) {
		memcpy(&first, bytes, sizeof(first));
		memcpy(&last, bytes + name.length - sizeof(last), sizeof(last));
		return (uint64_t)first << 32 | last;
	}
	return name.length ? (uint64_t)(bytes[0] << 16 | bytes[name.length / 2] << 8 | bytes[name.length - 1])
	                   : 0;
}

/* Depends on the machine's byte order, so nothing that is heard or saved may depend on it. */
static inline uint64_t name_hash(uint64_t seed, struct text name)
{
	uint64_t word;

	/* The length scales the seed. Merely added, it could be cancelled by a choice of bytes. */
	seed = (seed | 1) * (2 * name.length + 1);
	for (size_t at = 0; at + sizeof(word) < name.length; at += sizeof(word)) {
		memcpy(&word, name.bytes + at, sizeof(word));
		seed = random_mix(seed ^ word);
	}
	return random_mix(seed ^ name_tail(name));
}

static inline bool name_equal(struct text a, struct text b)
{
	if (a.length != b.length)
		return false;
	for (size_t at = 0; at + sizeof(uint64_t) < a.length; at += sizeof(uint64_t))
		if (memcmp(a.bytes + at, b.bytes + at, sizeof(uint64_t)) != 0)
			return false;
	return name_tail(a) == name_tail(b);
}
