/* Any text is refused whole with a cause, or gives events that fit a datagram. */
#include "otlp/conventions.h"
#include "otlp/json.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(struct events events, size_t *n_records)
{
	++*n_records;
	if (!events.type.length || !events.source.length || events.source.length > WIRE_TEXT_MAX ||
	    events.note.length > WIRE_TEXT_MAX || events.detail.length > DETAIL_MAX || events.start_ns < 0 ||
	    !(events.mean >= 0 && events.mean <= 1))
		abort();
}

static void take_span(void *context, const struct otlp_span *span)
{
	struct otlp_texts texts;

	check(otlp_span_events(span, &texts), context);
}

static void take_log(void *context, const struct otlp_log *log)
{
	struct otlp_texts texts;

	check(otlp_log_events(log, &texts), context);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t n_records = 0;
	struct problem problem = { "" };
	const struct otlp_sink sink = { take_span, take_log, &n_records };

	if (otlp_json_decode((struct text){ (const char *)data, size }, &sink, &problem) &&
	    (n_records || !*problem.text))
		abort();
	return 0;
}
