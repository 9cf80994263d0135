/* How long a program's events wait to be sent. Each flush costs a wake-up, whatever it holds. */
#pragma once

#include "base/clock.h"
#include "base/problem.h"

/* The default has an event sound after 70 ms, which leaves jitter some room under 75. */
enum { FLUSH_INTERVAL_MIN_MS = 1, FLUSH_INTERVAL_DEFAULT_MS = 45, FLUSH_INTERVAL_MAX_MS = 50 };

/* Reads $EARSHOT_FLUSH_MS. Returns milliseconds, or -EINVAL. */
int flush_interval_choose_ms(struct problem *problem);
