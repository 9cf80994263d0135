#include "probes/preload/named_calls.h"

#include "lib/collector.h"

#include <errno.h>

enum state { FREE, BEING_WRITTEN, READY };

static _Atomic unsigned char states[NAMED_CALLS_MAX];
static struct named_call calls[NAMED_CALLS_MAX];

/* Returns NAMED_CALLS_MAX if none is free. */
static size_t claim(void)
{
	size_t i = 0;

	while (i < NAMED_CALLS_MAX &&
	       (states[i] ||
	        !atomic_compare_exchange_strong(&states[i], &(unsigned char){ FREE }, BEING_WRITTEN)))
		i++;
	return i;
}

void named_calls_put(enum kind kind, int64_t began_ns, event_buffer_describer *describe, const void *what)
{
	const size_t i = claim();

	if (i == NAMED_CALLS_MAX) {
		event_buffer_put_call(kind, began_ns, describe, what);
		return;
	}

	const int saved_errno = errno;
	struct named_call *call = &calls[i];

	call->kind = kind;
	call->time_ns = clock_now_ns();
	call->description.figure = (uint64_t)MAX(call->time_ns - began_ns, 1);
	describe(call->description.subject, what, UINT64_MAX); /* in full, however quick the call was */
	states[i] = READY;
	collector_notify();
	errno = saved_errno;
}

bool named_calls_take(size_t *index, int64_t until_ns, struct named_call *call)
{
	for (; *index < NAMED_CALLS_MAX; ++*index) {
		if (states[*index] == READY && calls[*index].time_ns < until_ns) {
			*call = calls[*index];
			states[(*index)++] = FREE;
			return true;
		}
	}
	return false;
}

int64_t named_calls_first_ns(void)
{
	int64_t first_ns = COLLECTOR_NO_EVENT;

	for (size_t i = 0; i < NAMED_CALLS_MAX; i++)
		if (states[i] == READY)
			first_ns = MIN(first_ns, calls[i].time_ns);
	return first_ns;
}

void named_calls_forget_all(void)
{
	memset(states, FREE, sizeof(states));
}
