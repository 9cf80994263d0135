/* Syncs and connects, each with its file or peer as its detail. They are few and slow enough for every one to
 * be described, which reads and writes are not. The promises of event_buffer.h hold here too. */
#pragma once

#include "probes/preload/event_buffer.h"

/* Calls past this many between two drains have no detail. */
enum { NAMED_CALLS_MAX = 256 };

struct named_call {
	enum kind kind;
	int64_t time_ns;
	struct event_buffer_peak description;
};

/* [any] In place of event_buffer_put_call(). */
void named_calls_put(enum kind kind, int64_t began_ns, event_buffer_describer *describe, const void *what);

/* [collector] Takes the next call that returned before until_ns. *index starts at 0. */
bool named_calls_take(size_t *index, int64_t until_ns, struct named_call *call);

/* [collector] The time of the earliest, or COLLECTOR_NO_EVENT. */
int64_t named_calls_first_ns(void);

/* In the child of a fork(). */
void named_calls_forget_all(void);
