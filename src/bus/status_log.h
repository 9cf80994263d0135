/* Tells the user how the connection fares, without flooding a log when it comes and goes. No I/O. */
#pragma once

#include "base/problem.h"

#include <stdbool.h>

enum { STATUS_LOG_BURST = 12, STATUS_LOG_INTERVAL_S = 60 };

/* Starts as zeros. */
struct status_log {
	int64_t spent_until_ns;
	struct problem latest;
	bool is_waiting;
};

/* Takes the place of any line that still waits. */
void status_log_post(struct status_log *log, const char *format, ...) PRINTF_LIKE(2, 3);

/* The line to print now, or NULL. After a burst they come one to an interval, so the last is always told. */
const char *status_log_take(struct status_log *log, int64_t now_ns);
