/* Names spans and log records as events, by OpenTelemetry's semantic conventions. Nothing here allocates. */
#pragma once

#include "otlp/span.h"
#include "wire/batch.h"
#include "wire/events.h"

/* Holds the texts of one struct events. */
struct otlp_texts {
	char source[WIRE_TEXT_MAX], note[WIRE_TEXT_MAX], detail[DETAIL_MAX];
};

/* One event at the span's end, since the epoch, whose quality is its duration. Its type is a constant that
 * never goes away, and its other texts lie in texts. */
struct events otlp_span_events(const struct otlp_span *span, struct otlp_texts *texts);

/* Likewise, at the record's time, which may be 0. The quality is its level's. */
struct events otlp_log_events(const struct otlp_log *log, struct otlp_texts *texts);
