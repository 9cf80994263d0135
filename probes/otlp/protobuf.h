/* Decodes OTLP's protobuf requests. */
#pragma once

#include "otlp/span.h"

/* These return 0, -EINVAL, or -E2BIG for a message that would take over 512 MiB to unpack. */
int protobuf_read_traces(struct text body, const struct otlp_sink *sink);
int protobuf_read_logs(struct text body, const struct otlp_sink *sink);
