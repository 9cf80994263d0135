/* Any datagram gives samples with a name, a true quality and tags that make a detail, gauges included. */
#include "wire/statsd.h"

#include "wire/batch.h"
#include "wire/statsd_gauges.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const struct statsd_sample *sample)
{
	const struct text detail = statsd_detail(sample);

	assert(sample->name.length && sample->name.length <= WIRE_TEXT_MAX);
	assert(sample->count >= 0 && isfinite(sample->number));
	assert(sample->quality >= 0 && sample->quality <= 1 && sample->unit < N_UNITS);
	assert(sample->tags.length <= STATSD_TAGS_MAX);
	assert(detail.length <= DETAIL_MAX && !memchr(detail.bytes, '\n', detail.length));
}

static void visit(void *gauges, const struct statsd_sample *sample)
{
	check(sample);
	if (sample->is_gauge) {
		const struct statsd_sample set = statsd_gauges_apply(gauges, text_of("host"), sample);

		check(&set);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct statsd_gauges gauges;
	const size_t n_invalid = statsd_decode((struct text){ (const char *)data, size }, visit, &gauges);

	assert(n_invalid <= size);
	return 0;
}
