/* What Earshot reads of OpenTelemetry's spans and log records, whichever encoding they came in. All texts are
 * borrowed for the call that they are given to, and may be of any length. */
#pragma once

#include "base/text.h"

#include <stdint.h>

/* As OTLP numbers them. */
enum span_kind { SPAN_UNSPECIFIED, SPAN_INTERNAL, SPAN_SERVER, SPAN_CLIENT, SPAN_PRODUCER, SPAN_CONSUMER };

/* A string's text, or an integer's value. Other kinds of value are left out. */
struct otlp_attribute {
	struct text key, text;
	int64_t number;
};

struct otlp_attributes {
	size_t length;
	const struct otlp_attribute *attribute;
};

struct otlp_span {
	struct otlp_attributes resource, attributes;
	uint8_t trace_id[16];
	uint64_t span_id, parent_id; /* parent_id is 0 for a root */
	struct text name, status_message;
	enum span_kind kind;
	bool has_failed;
	int64_t start_ns, end_ns; /* since the epoch, on its own host's clock */
};

struct otlp_log {
	struct otlp_attributes resource, attributes;
	uint8_t trace_id[16]; /* zeros without one */
	struct text scope, severity_text, body;
	int severity; /* 1 to 24, or 0 */
	int64_t ns;   /* since the epoch, or 0 */
};

/* Where a decoder gives what it finds. */
struct otlp_sink {
	void (*span)(void *context, const struct otlp_span *span);
	void (*log)(void *context, const struct otlp_log *log);
	void *context;
};
