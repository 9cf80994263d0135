/* Where the program's threads leave events for the sender.
 *
 * Leaving one never waits or allocates, and keeps errno, so it is safe inside malloc(), in a signal handler
 * and in the child of a vfork(). The trays are static, so a thread needs no setting up and leaves nothing
 * behind. */
#pragma once

#include "lib/gathering.h"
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

/* As many ticks as a type can afford in one span. Qualities are kept in TRAY_STEPS steps. */
enum { TRAY_TICKS_MAX = 400, TRAY_STEPS = 4080, TRAY_SUBJECT_SIZE = 200 };

/* The largest or slowest event. Its figure is in bytes or nanoseconds, and is 0 if there was none. */
struct tray_peak {
	uint64_t figure;
	char subject[TRAY_SUBJECT_SIZE];
};

struct tray_contents {
	struct timed_tick ticks[TRAY_TICKS_MAX];
	size_t n_ticks;
	uint64_t n_counted; /* besides the ticks */
	double counted_sum;
	struct tray_peak peak;
};

/* Writes what an event was about. Called only for a new peak. */
typedef void tray_describer(char subject[TRAY_SUBJECT_SIZE], const void *what, uint64_t duration_ns);

/* A bit for each kind. All are set at first: while a sanitizer starts up, even reading the clock crashes. */
extern _Atomic unsigned tray_omitted;
extern THREAD_LOCAL bool tray_is_own_work;

static inline bool tray_wants(enum kind kind)
{
	return !tray_is_own_work && !(tray_omitted >> kind & 1);
}

static inline bool tray_holds_sizes(enum kind kind)
{
	return kind == MEM_ALLOC || kind == MEM_FREE;
}

/* [any] A call is an event at the time when it returns, which is now. */
void tray_put_size(enum kind kind, size_t size);
void tray_put_call(enum kind kind, int64_t began_ns, tray_describer *describe, const void *what);

/* [any] The quality that an event with that figure is given. */
float tray_quality(enum kind kind, uint64_t figure);

/* [sender] Takes all but the ticks from until_ns on. elapsed_ns is the time since it last did. */
void tray_take(enum kind kind, int64_t until_ns, int64_t elapsed_ns, struct tray_contents *contents);

/* [sender] The time of the earliest tick that is waiting: 0 if there are only counts, INT64_MAX if nothing.
 */
int64_t tray_first_event_ns(void);

/* In the child of a fork(): every event is the parent's. */
void tray_forget_all(void);
