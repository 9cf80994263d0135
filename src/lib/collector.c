#include "lib/collector.h"

#include "lib/thread.h"

#include <errno.h>

/* From 50 events a second up, no event has to wake it. */
#define SILENCE_BEFORE_SLEEP_NS (25 * NS_PER_MS)

_Atomic uint32_t collector_state;
_Atomic uint32_t collector_span_ns;

static const struct collector_client *client;
static struct endpoint server;
static char source[WIRE_TEXT_MAX + 1];
static pthread_t thread;
static bool has_thread;
static pthread_mutex_t busy = PTHREAD_MUTEX_INITIALIZER; /* keeps fork() from copying work half done */

/* These belong to whoever moved the state from COLLECTOR_PAUSED. */
static struct outlet outlet;
static struct batcher batcher;
static int64_t sent_until_ns, drained_ns;

static bool change_state(uint32_t from, uint32_t to)
{
	return atomic_compare_exchange_strong(&collector_state, &from, to);
}

static bool change_and_wake(uint32_t from, uint32_t to)
{
	if (!change_state(from, to))
		return false;
	thread_wake_all(&collector_state);
	return true;
}

/* Returns false if the time came first. */
static bool wait_for_change(uint32_t state, int64_t until_ns)
{
	while (collector_state == state) {
		if (clock_now_ns() >= until_ns)
			return false;
		thread_wait_while(&collector_state, state, until_ns);
	}
	return true;
}

static void become_new_sender(void)
{
	batcher_clear(&batcher);
	batcher_init(&batcher, &outlet, source);
	if (client->starts_silent)
		batcher.heartbeat_ns = clock_now_ns() + BATCHER_HEARTBEAT_NS;
}

static void drain(int64_t until_ns, int64_t now_ns)
{
	client->drain(&batcher, sent_until_ns, until_ns, now_ns - drained_ns);
	sent_until_ns = until_ns;
	drained_ns = now_ns;
}

static void send_the_rest(void)
{
	const int64_t end_ns = clock_now_ns() + 1;

	drain(end_ns, end_ns);
}

static void say_goodbye(void)
{
	send_the_rest();
	if (batcher.sequence || !client->starts_silent) {
		batcher_say_goodbye(&batcher, sent_until_ns);
		become_new_sender();
		/* The program is about to go, and a heartbeat now would be a sender with no goodbye. */
		batcher.heartbeat_ns = sent_until_ns + BATCHER_HEARTBEAT_NS;
	}
}

/* Spans are all the same length however late this runs, since the server times a sender by its longest.
 * Returns whether there were events. */
static bool send_whole_spans(void)
{
	collector_lock();

	const int64_t now_ns = clock_now_ns();
	const uint32_t sequence = batcher.sequence;

	drain(now_ns - (now_ns - sent_until_ns) % collector_span_ns, now_ns);

	const bool has_sent = batcher.sequence != sequence;

	batcher_keep_alive(&batcher, now_ns);
	collector_unlock();
	return has_sent || client->first_event_ns() != COLLECTOR_NO_EVENT;
}

/* The next span begins with the event that ends the silence, or ends when the heartbeat is due. */
static void sleep_through_silence(void)
{
	wait_for_change(COLLECTOR_ASLEEP, batcher.heartbeat_ns - collector_span_ns);

	const int64_t now_ns = clock_now_ns();
	const int64_t first_ns = client->first_event_ns();

	drained_ns = sent_until_ns = CLAMP(first_ns, sent_until_ns, now_ns);
}

/* The state says asleep a whole span before the thread is. That span finds any event that still saw it awake,
 * which spares every emit a memory barrier. */
static void send_until_stopped(void)
{
	int64_t silence_ns = 0;

	for (uint32_t state; (state = collector_state) != COLLECTOR_STOPPING;) {
		if (state == COLLECTOR_FINISHING) {
			collector_lock();
			say_goodbye();
			collector_unlock();
			change_and_wake(COLLECTOR_FINISHING, COLLECTOR_AWAKE);
		} else if (wait_for_change(state, sent_until_ns + collector_span_ns)) {
			continue;
		} else if (send_whole_spans()) {
			silence_ns = 0;
			change_state(COLLECTOR_ASLEEP, COLLECTOR_AWAKE);
		} else if (silence_ns + collector_span_ns < SILENCE_BEFORE_SLEEP_NS) {
			silence_ns += collector_span_ns;
		} else if (!change_state(COLLECTOR_AWAKE, COLLECTOR_ASLEEP)) {
			/* A program lasts as long as its last thread, which must not be this one. */
			if (client->is_last_thread())
				break;
			sleep_through_silence();
		}
	}
	send_the_rest();
}

static void send_and_pause(void (*send)(void))
{
	if (client->opens_socket_late)
		outlet_open_udp(&outlet, &server);
	send();
	if (client->opens_socket_late)
		outlet_close(&outlet);
	collector_state = COLLECTOR_PAUSED;
	thread_wake_all(&collector_state);
}

static void *run(void *unused)
{
	client->set_up_thread();
	send_and_pause(send_until_stopped);
	return unused;
}

/* Gives the thread a request, once it has done with any other. Returns false if there is no thread. */
static bool request(uint32_t wanted, int64_t until_ns)
{
	for (uint32_t state; (state = collector_state) >= COLLECTOR_AWAKE;) {
		const bool is_free = state == COLLECTOR_AWAKE || state == COLLECTOR_ASLEEP;

		if (is_free ? change_and_wake(state, wanted) : !wait_for_change(state, until_ns))
			return true;
	}
	return false;
}

void collector_configure(const struct collector_client *new_client, const struct endpoint *new_server,
                         const char *new_source, int flush_ms)
{
	collector_span_ns = (uint32_t)(flush_ms * NS_PER_MS);
	client = new_client;
	server = *new_server;
	batcher_copy_source(source, new_source);
	outlet.fd = -1;
}

int collector_open(void)
{
	const int error = client->opens_socket_late ? 0 : outlet_open_udp(&outlet, &server);

	become_new_sender();
	drained_ns = sent_until_ns = clock_now_ns();
	collector_state = error ? COLLECTOR_CLOSED : COLLECTOR_PAUSED;
	return error;
}

void collector_close(void)
{
	if (atomic_exchange(&collector_state, COLLECTOR_CLOSED) == COLLECTOR_CLOSED)
		return;
	batcher_clear(&batcher);
	outlet_close(&outlet);
}

int collector_start(void)
{
	while (!change_state(COLLECTOR_PAUSED, COLLECTOR_AWAKE))
		wait_for_change(COLLECTOR_FINISHING, clock_now_ns() + COLLECTOR_TIMEOUT_NS);

	const int error = thread_start(&thread, run);

	has_thread = !error;
	if (error) {
		collector_state = COLLECTOR_PAUSED;
		thread_wake_all(&collector_state);
	}
	return error;
}

bool collector_stop(void)
{
	/* If ours was the last thread, it is the one that runs exit(). */
	const bool must_join = has_thread && !pthread_equal(thread, pthread_self());

	if (must_join) {
		request(COLLECTOR_STOPPING, INT64_MAX);
		pthread_join(thread, NULL);
	}
	has_thread = false;
	return must_join;
}

bool collector_ask_to_finish(void)
{
	const int64_t until_ns = clock_now_ns() + COLLECTOR_TIMEOUT_NS;

	if (!request(COLLECTOR_FINISHING, until_ns))
		return false;
	wait_for_change(COLLECTOR_FINISHING, until_ns);
	return true;
}

/* Without a thread, the caller does the sending. */
void collector_finish(void)
{
	if (!collector_ask_to_finish() && change_state(COLLECTOR_PAUSED, COLLECTOR_FINISHING))
		send_and_pause(say_goodbye);
}

void collector_wake(void)
{
	const int saved_errno = errno;

	change_and_wake(COLLECTOR_ASLEEP, COLLECTOR_AWAKE);
	errno = saved_errno;
}

void collector_lock(void)
{
	pthread_mutex_lock(&busy);
}

void collector_unlock(void)
{
	pthread_mutex_unlock(&busy);
}

/* A child that only goes on to exec(), or closes every descriptor, must find no thread or socket of ours. */
void collector_forget_parent(void)
{
	busy = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	has_thread = false;
	if (collector_state != COLLECTOR_CLOSED) {
		collector_close();
		collector_state = COLLECTOR_FORKED;
	}
}
