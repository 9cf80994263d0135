#include "patch/route/place.h"

#include "base/random.h"

#define PROGRAM_SHARE 0.15F

static float scatter(const char *bytes, size_t length)
{
	uint64_t seed = random_hash(0, bytes, length);

	return (float)(2 * random_unit(&seed) - 1);
}

static bool is_home(struct text host, struct text home)
{
	return (home.length && text_equal(host, home)) || text_equal(host, text_of("127.0.0.1")) ||
	       text_equal(host, text_of("::1"));
}

float place_of_source(struct text source, struct text home)
{
	if (!source.length)
		return 0;

	const char *slash = memchr(source.bytes, '/', source.length);
	const size_t host_length = slash ? (size_t)(slash - source.bytes) : source.length;

	if (is_home((struct text){ source.bytes, host_length }, home))
		return 0;
	return (1 - PROGRAM_SHARE) * scatter(source.bytes, host_length) +
	       PROGRAM_SHARE * scatter(source.bytes, source.length);
}
