#include "bus/status_log.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>

void status_log_post(struct status_log *news, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(news->latest.text, sizeof(news->latest.text), format, arguments);
	va_end(arguments);
	news->is_waiting = true;
}

const char *status_log_take(struct status_log *news, int64_t now_ns)
{
	const int64_t interval_ns = STATUS_LOG_INTERVAL_S * NS_PER_S;

	if (!news->is_waiting || news->spent_until_ns - now_ns > (STATUS_LOG_BURST - 1) * interval_ns)
		return NULL;
	news->spent_until_ns = MAX(news->spent_until_ns, now_ns) + interval_ns;
	news->is_waiting = false;
	return news->latest.text;
}
