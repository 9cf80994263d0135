/* The sending thread of libearshot and of the preload library, each of which links its own copy. It sends a
 * span every flush interval while there are events, and sleeps otherwise. Calls not marked [any] must not
 * overlap. */
#pragma once

#include "lib/batcher.h"

#include <stdatomic.h>

#define COLLECTOR_NO_EVENT INT64_MAX
/* The longest that the program is kept waiting for the thread. */
#define COLLECTOR_TIMEOUT_NS NS_PER_S
/* When the thread has been kept waiting, counted events are spread over no more than this. */
#define COLLECTOR_BACKLOG_NS (200 * NS_PER_MS)

enum collector_state {
	COLLECTOR_CLOSED,
	COLLECTOR_FORKED, /* the parent's was open */
	COLLECTOR_PAUSED, /* open without a thread, so events wait */
	COLLECTOR_AWAKE,
	COLLECTOR_ASLEEP,
	COLLECTOR_FINISHING, /* a caller waits for what is left to be sent */
	COLLECTOR_STOPPING,
};

struct collector_client {
	/* Sends the events up to until_ns, in whole spans from from_ns; only the last may be shorter.
	 * elapsed_ns is the time since the last call. */
	void (*drain)(struct batcher *batcher, int64_t from_ns, int64_t until_ns, int64_t elapsed_ns);
	int64_t (*first_event_ns)(void); /* of those that wait, or COLLECTOR_NO_EVENT */
	void (*set_up_thread)(void);
	bool (*is_last_thread)(void);
	bool opens_socket_late; /* on the thread that sends, and not in collector_open() */
	bool starts_silent;     /* a brief process without events sends nothing at all */
};

extern _Atomic uint32_t collector_state;
extern _Atomic uint32_t collector_span_ns; /* the flush interval */

void collector_configure(const struct collector_client *client, const struct endpoint *server,
                         const char *source, int flush_ms);

/* From closed or forked to paused, as a new sender. Returns 0 or -errno. */
int collector_open(void);

/* Sends nothing more. There must be no thread. */
void collector_close(void);

/* Starts the thread. Returns 0 or -errno. */
int collector_start(void);

/* Has the thread send what is left and end. Returns whether there was one to wait for. */
bool collector_stop(void);

/* [any] Sends what is left, and a goodbye. Later events come from a new sender. Async-signal-safe if the
 * client's drain is. */
void collector_finish(void);

/* [any] The same, but only by the thread, and so always async-signal-safe. Returns whether there is one. */
bool collector_ask_to_finish(void);

void collector_wake(void);

/* [any] Call it after storing an event. Async-signal-safe, and keeps errno. */
static inline void collector_notify(void)
{
	if (collector_state == COLLECTOR_ASLEEP)
		collector_wake();
}

/* A client whose drain allocates must hold this lock over fork(). */
void collector_lock(void);
void collector_unlock(void);

/* In the child of a fork(), with or without the lock. */
void collector_forget_parent(void);
