/* Decodes OTLP/JSON. Only in a build with HAVE_JANSSON. */
#pragma once

#include "base/problem.h"
#include "otlp/span.h"

/* One export request, of traces or logs. All of it is checked before any goes to the sink. While it runs,
 * it takes about 12 times the text's size in memory. Returns 0, -EINVAL or -ENOMEM. */
int otlp_json_decode(struct text json, const struct otlp_sink *sink, struct problem *problem);
