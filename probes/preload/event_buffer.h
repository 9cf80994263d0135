/* Where the program's threads leave events for the collector.
 *
 * Leaving one never waits or allocates, and keeps errno, so it is safe inside malloc(), in a signal handler
 * and in the child of a vfork(). The buffers are static, so a thread needs no setting up and leaves nothing
 * behind. */
#pragma once

#include "lib/run_builder.h"
#include "probes/preload/hook.h"

enum kind {
	MEM_ALLOC,
	MEM_FREE,
	LOCK_WAIT,
	FS_READ,
	FS_WRITE,
	FS_OPEN,
	FS_SYNC,
	NET_RX,
	NET_TX,
	NET_CONNECT,
	N_KINDS
};

/* As many ticks as a type can afford in one span. Qualities are kept in EVENT_BUFFER_STEPS steps. */
enum {
	EVENT_BUFFER_TICKS_MAX = RUN_BUILDER_TICKS_MAX,
	EVENT_BUFFER_STEPS = 4080,
	EVENT_BUFFER_SUBJECT_SIZE = 200
};

/* The largest or slowest event. Its figure is in bytes or nanoseconds, and is 0 if there was none. */
struct event_buffer_peak {
	uint64_t figure;
	char subject[EVENT_BUFFER_SUBJECT_SIZE];
};

struct event_buffer_contents {
	struct timed_tick ticks[EVENT_BUFFER_TICKS_MAX];
	size_t n_ticks;
	uint64_t n_counted; /* besides the ticks */
	double counted_sum;
	struct event_buffer_peak peak;
};

/* Writes what an event was about. Called only for a new peak. */
typedef void event_buffer_describer(char subject[EVENT_BUFFER_SUBJECT_SIZE], const void *what,
                                    uint64_t duration_ns);

/* A bit for each kind. All are set at first: while a sanitizer starts up, even reading the clock crashes. */
extern _Atomic unsigned event_buffer_omitted;
extern THREAD_LOCAL bool event_buffer_is_own_work;

static inline bool event_buffer_wants(enum kind kind)
{
	return !event_buffer_is_own_work && !(event_buffer_omitted >> kind & 1);
}

static inline bool event_buffer_holds_sizes(enum kind kind)
{
	return kind == MEM_ALLOC || kind == MEM_FREE;
}

/* [any] A call is an event at the time when it returns, which is now. */
void event_buffer_put_size(enum kind kind, size_t size);
void event_buffer_put_call(enum kind kind, int64_t began_ns, event_buffer_describer *describe,
                           const void *what);

/* [any] The quality that an event with that figure is given. */
float event_buffer_quality(enum kind kind, uint64_t figure);

/* [collector] Takes all but the ticks from until_ns on. elapsed_ns is the time since it last did. */
void event_buffer_take(enum kind kind, int64_t until_ns, int64_t elapsed_ns,
                       struct event_buffer_contents *contents);

/* [collector] For struct collector_client. It is 0 if only counts are waiting. */
int64_t event_buffer_first_event_ns(void);

/* In the child of a fork(): every event is the parent's. */
void event_buffer_forget_all(void);
