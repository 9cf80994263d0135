/* The library's thread, which sends a span every 5 ms while there are events and sleeps otherwise.
 * Callers take turns, except with collector_state and collector_wake(). */
#pragma once

#include "net/address.h"

#include <stdatomic.h>

enum collector_state {
	COLLECTOR_CLOSED,
	COLLECTOR_AWAKE,
	COLLECTOR_ASLEEP, /* an event must call collector_wake() */
	COLLECTOR_FORKED, /* open, but without a thread: an event must call collector_resume() */
};

extern _Atomic uint32_t collector_state;

/* It must be closed. Returns 0 or -errno. */
int collector_open(const struct endpoint *server, const char *source);

/* Sends what is left, and a goodbye. Does nothing if it is closed. */
void collector_close(void);

/* [any] */
void collector_wake(void);

/* Opens a forked collector again, as a new sender. If that fails, it is closed. */
void collector_resume(void);

void collector_before_fork(void);
void collector_after_fork(bool is_child);
