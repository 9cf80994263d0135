/* Tells the user how the connection fares, without flooding a log when it comes and goes. No I/O. */
#pragma once

#include "base/problem.h"

#include <stdbool.h>

enum { NEWS_BURST = 12, NEWS_INTERVAL_S = 60 };

/* Starts as zeros. */
struct news {
	int64_t spent_until_ns;
	struct problem latest;
	bool is_waiting;
};

/* Takes the place of any line that still waits. */
void news_post(struct news *news, const char *format, ...) PRINTF_LIKE(2, 3);

/* The line to print now, or NULL. After a burst they come one to an interval, so the last is always told. */
const char *news_take(struct news *news, int64_t now_ns);
