/* Any line of earshot-send's input is refused with a cause, or gives a part of itself and a true quality. */
#include "probes/pair.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct text line = { (const char *)data, size };
	struct problem problem = { "" };
	struct pair pair;

	if (pair_parse(&pair, line, &problem)) {
		assert(*problem.text);
		return 0;
	}
	assert(pair.quality >= 0 && pair.quality <= 1);
	assert(!pair.type.length || memmem(data, size, pair.type.bytes, pair.type.length));
	assert(!pair.detail.length || memmem(data, size, pair.detail.bytes, pair.detail.length));
	return 0;
}
