/* Any pages of metrics, with @ between them, give only events that may be sent. */
#include "probes/prom/scrape.h"
#include "wire/batch.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void take(void *context, const struct events *events)
{
	(void)context;
	assert(events->count && events->type.length && events->type.length <= WIRE_TEXT_MAX);
	assert(events->detail.length <= DETAIL_MAX);
	assert(events->mean >= 0 && events->mean <= 1);
}

static void end_layer(void *context)
{
	(void)context;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct series_table series = { 0 };

	for (struct text rest = { (const char *)data, size }; rest.length;) {
		const char *end = memchr(rest.bytes, '@', rest.length);
		struct scrape scrape = { .page = { rest.bytes,
			                           end ? (size_t)(end - rest.bytes) : rest.length },
			                 .choice = &(struct metric_choice){ .gauges = "*" },
			                 .series = &series,
			                 .seconds = 1,
			                 .sink = { take, end_layer, NULL } };

		if (scrape_read(&scrape))
			assert(*scrape.first_bad_line.text);
		rest = text_from(rest, scrape.page.length + (end != NULL));
	}
	series_release(&series);
	return 0;
}
