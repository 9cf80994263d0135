#include "cli/run/exporters.h"

#include <stdlib.h>
#include <string.h>

/* How long exporters gather a batch: of spans, and of log records. */
static const char *const intervals[] = { "OTEL_BSP_SCHEDULE_DELAY", "OTEL_BLRP_SCHEDULE_DELAY" };

/* These would win over the general one. */
static const struct {
	const char *variable, *path;
} endpoints[] = {
	{ "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "/v1/traces" },
	{ "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "/v1/logs" },
};

const char *exporters_delay(void)
{
	for (size_t i = 0; i < COUNT_OF(intervals); i++)
		if (getenv(intervals[i]))
			return NULL;
	return "1";
}

/* Either port takes both protocols, so each SDK may keep its own. */
void exporters_prepare(const struct target *target, const char *addresses)
{
	const int length = (int)strcspn(addresses, " ");

	target_set_variable(target, "OTEL_EXPORTER_OTLP_ENDPOINT=http://%.*s", length, addresses);
	for (size_t i = 0; i < COUNT_OF(endpoints); i++)
		if (getenv(endpoints[i].variable))
			target_set_variable(target, "%s=http://%.*s%s", endpoints[i].variable, length,
			                    addresses, endpoints[i].path);
	for (size_t i = 0; i < COUNT_OF(intervals); i++)
		if (!getenv(intervals[i]))
			target_set_variable(target, "%s=200", intervals[i]);
}
