/* Interrupts a thread's blocking calls, for a library that waits without a timeout. */
#pragma once

#include <stdint.h>
#include <time.h>

/* From now on, the calling thread's call fails with EINTR at the end of each period. Returns 0 or -errno. */
int interrupt_timer_start(timer_t *timer, int64_t period_ns);

/* [the same thread] */
void interrupt_timer_stop(timer_t timer);
