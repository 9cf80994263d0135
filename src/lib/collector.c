#include "lib/collector.h"

#include "lib/journal_drain.h"
#include "lib/thread.h"

#include <sys/prctl.h>

/* From 50 events a second up, no emit has to wake it. */
enum { EMPTY_SPANS_BEFORE_SLEEP = 5 };

_Atomic uint32_t collector_state;

static pthread_t thread;
static pthread_mutex_t busy = PTHREAD_MUTEX_INITIALIZER; /* keeps fork() from copying work half done */
static struct outlet outlet;
static struct batcher batcher;
static int64_t sent_until_ns, drained_ns;

static bool change_state(uint32_t from, uint32_t to)
{
	return atomic_compare_exchange_strong(&collector_state, &from, to);
}

/* Returns false if it was closed first. */
static bool wait_for_span_end(void)
{
	const int64_t end_ns = sent_until_ns + BATCHER_SPAN_NS;

	for (uint32_t state; (state = collector_state) != COLLECTOR_CLOSED;
	     thread_wait_while(&collector_state, state, end_ns))
		if (clock_now_ns() >= end_ns)
			return true;
	return false;
}

/* The next span begins with the event that ends the silence. */
static void sleep_through_silence(void)
{
	thread_wait_while(&collector_state, COLLECTOR_ASLEEP, batcher.heartbeat_ns);

	const int64_t now_ns = clock_now_ns();
	const int64_t first_ns = journal_drain_first_tick_ns();

	drained_ns = sent_until_ns = CLAMP(first_ns, sent_until_ns, now_ns);
}

/* Spans are all the same length however late this runs, since the server times a sender by its longest.
 * Returns whether there were events. */
static bool send_whole_spans(void)
{
	pthread_mutex_lock(&busy);

	const int64_t now_ns = clock_now_ns();
	const int64_t until_ns = now_ns - (now_ns - sent_until_ns) % BATCHER_SPAN_NS;
	const bool has_sent = journal_drain_send(&batcher, sent_until_ns, until_ns, now_ns - drained_ns);

	sent_until_ns = until_ns;
	drained_ns = now_ns;
	batcher_keep_alive(&batcher, now_ns);
	pthread_mutex_unlock(&busy);
	return has_sent || journal_drain_first_tick_ns() != JOURNAL_DRAIN_NO_TICK;
}

/* It says that it is asleep a whole span before it is. That span finds any event that missed the news, which
 * spares every emit a memory barrier. */
static void *collect(void *unused)
{
	unsigned n_empty = 0;

	prctl(PR_SET_NAME, "earshot");
	if (earshot_preload_ignore)
		earshot_preload_ignore(true);
	while (wait_for_span_end()) {
		if (send_whole_spans()) {
			n_empty = 0;
			change_state(COLLECTOR_ASLEEP, COLLECTOR_AWAKE);
		} else if (++n_empty >= EMPTY_SPANS_BEFORE_SLEEP &&
		           !change_state(COLLECTOR_AWAKE, COLLECTOR_ASLEEP)) {
			/* A program lasts as long as its last thread, which must not be this one. */
			if (thread_is_last())
				break;
			sleep_through_silence();
		}
	}
	return unused;
}

int collector_open(const struct endpoint *server, const char *source)
{
	int error = outlet_open_udp(&outlet, server);

	if (!error) {
		journal_drain_discard();
		batcher_init(&batcher, &outlet, source);
		drained_ns = sent_until_ns = clock_now_ns();
		collector_state = COLLECTOR_AWAKE;
		error = thread_start(&thread, collect);
	}
	if (error) {
		collector_state = COLLECTOR_CLOSED;
		outlet_close(&outlet);
	}
	return error;
}

void collector_close(void)
{
	const uint32_t state = atomic_exchange(&collector_state, COLLECTOR_CLOSED);

	if (state == COLLECTOR_CLOSED || state == COLLECTOR_FORKED)
		return;
	thread_wake_all(&collector_state);
	if (!pthread_equal(thread, pthread_self()))
		pthread_join(thread, NULL);

	const int64_t end_ns = clock_now_ns() + 1;

	journal_drain_send(&batcher, sent_until_ns, end_ns, end_ns - drained_ns);
	batcher_say_goodbye(&batcher, end_ns);
	batcher_clear(&batcher);
	outlet_close(&outlet);
}

void collector_wake(void)
{
	if (change_state(COLLECTOR_ASLEEP, COLLECTOR_AWAKE))
		thread_wake_all(&collector_state);
}

void collector_resume(void)
{
	if (collector_state != COLLECTOR_FORKED)
		return;

	const struct endpoint server = outlet.server;
	const struct batcher parent = batcher;

	collector_open(&server, parent.source);
}

void collector_before_fork(void)
{
	pthread_mutex_lock(&busy);
}

/* A child that only goes on to exec(), or closes every descriptor, must find no thread or socket of ours. */
void collector_after_fork(bool is_child)
{
	if (is_child && collector_state != COLLECTOR_CLOSED) {
		collector_state = COLLECTOR_FORKED;
		batcher_clear(&batcher);
		outlet_close(&outlet);
	}
	pthread_mutex_unlock(&busy);
}
