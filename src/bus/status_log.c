#include "bus/status_log.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>

void status_log_post(struct status_log *log, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(log->latest.text, sizeof(log->latest.text), format, arguments);
	va_end(arguments);
	log->is_waiting = true;
}

const char *status_log_take(struct status_log *log, int64_t now_ns)
{
	const int64_t interval_ns = STATUS_LOG_INTERVAL_S * NS_PER_S;

	if (!log->is_waiting || log->spent_until_ns - now_ns > (STATUS_LOG_BURST - 1) * interval_ns)
		return NULL;
	log->spent_until_ns = MAX(log->spent_until_ns, now_ns) + interval_ns;
	log->is_waiting = false;
	return log->latest.text;
}
