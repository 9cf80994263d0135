#include "patch/place.h"

#include "base/random.h"

#define PROGRAM_SHARE 0.15F

static float scatter(const char *bytes, size_t length)
{
	uint64_t seed = random_hash(0, bytes, length);

	return (float)(2 * random_unit(&seed) - 1);
}

float place_of_source(struct text source)
{
	if (!source.length)
		return 0;

	const char *slash = memchr(source.bytes, '/', source.length);
	const size_t host_length = slash ? (size_t)(slash - source.bytes) : source.length;

	return (1 - PROGRAM_SHARE) * scatter(source.bytes, host_length) +
	       PROGRAM_SHARE * scatter(source.bytes, source.length);
}
