/* Points a command's OpenTelemetry exporters at earshot-otlp. */
#pragma once

#include "cli/run/target.h"

/* The value for the probe's --delay that suits exporters_prepare(), or NULL for its default. */
const char *exporters_delay(void);

/* addresses is the line that the probe wrote when it was ready. */
void exporters_prepare(const struct target *target, const char *addresses);
