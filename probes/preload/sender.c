#include "probes/preload/sender.h"

#include "lib/thread.h"
#include "probes/preload/descriptor.h"
#include "probes/preload/event_buffer.h"
#include "probes/preload/spans.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* The longest that the program is kept waiting for the thread. */
#define PATIENCE_NS NS_PER_S
#define FIRST_HEARTBEAT_NS (900 * NS_PER_MS)
#define IDLE_BEFORE_SLEEP_NS (5 * BATCHER_SPAN_NS)

_Atomic uint32_t sender_state;

static pid_t process;
static struct endpoint server;
static char source[WIRE_TEXT_MAX + 1];

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER; /* to start or stop the thread */
static unsigned n_pauses;
static pthread_t thread;
static pid_t thread_id;
static bool has_thread;
static atomic_bool has_main_ended;

/* These belong to whoever moved the state from SENDER_ABSENT. */
static struct outlet outlet;
static struct batcher batcher;
static int64_t sent_until_ns;

/* What a program's thread puts aside while it does our work. */
struct interlude {
	sigset_t signals;
	int cancel_state, saved_errno;
	bool was_own_work;
};

static void begin_interlude(struct interlude *interlude)
{
	sigset_t all;

	interlude->saved_errno = errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &interlude->signals);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &interlude->cancel_state);
	interlude->was_own_work = event_buffer_is_own_work;
	event_buffer_is_own_work = true;
}

static void end_interlude(const struct interlude *interlude)
{
	event_buffer_is_own_work = interlude->was_own_work;
	pthread_sigmask(SIG_SETMASK, &interlude->signals, NULL);
	pthread_setcancelstate(interlude->cancel_state, NULL);
	errno = interlude->saved_errno;
}

static bool change_state(uint32_t from, uint32_t to)
{
	return atomic_compare_exchange_strong(&sender_state, &from, to);
}

static void announce(uint32_t from, uint32_t to)
{
	if (change_state(from, to))
		thread_wake_all(&sender_state);
}

/* Returns false if the time came first. */
static bool wait_for_change(uint32_t state, int64_t until_ns)
{
	while (sender_state == state) {
		if (clock_now_ns() >= until_ns)
			return false;
		thread_wait_while(&sender_state, state, until_ns);
	}
	return true;
}

/* A brief process without events never makes itself known. */
static void become_new_sender(void)
{
	batcher_init(&batcher, &outlet, source);
	batcher.heartbeat_ns = clock_now_ns() + FIRST_HEARTBEAT_NS;
}

static void send_the_rest(void)
{
	const int64_t end_ns = clock_now_ns() + 1;

	spans_send(&batcher, sent_until_ns, end_ns);
	sent_until_ns = end_ns;
}

static void say_goodbye(void)
{
	send_the_rest();
	if (batcher.sequence) {
		batcher_say_goodbye(&batcher, sent_until_ns);
		become_new_sender();
	}
}

/* Spans are all the same length however late this runs, since the server times a sender by its longest. */
static bool send_whole_spans(void)
{
	const int64_t now_ns = clock_now_ns();
	const int64_t from_ns = sent_until_ns;

	sent_until_ns = now_ns - (now_ns - from_ns) % BATCHER_SPAN_NS;
	descriptor_forget_all();
	return spans_send(&batcher, from_ns, sent_until_ns);
}

/* The next span begins with the event that ends the silence. */
static void sleep_through_silence(void)
{
	if (event_buffer_first_event_ns() == INT64_MAX)
		wait_for_change(SENDER_ASLEEP, batcher.heartbeat_ns);
	change_state(SENDER_ASLEEP, SENDER_AWAKE);

	const int64_t now_ns = clock_now_ns();
	const int64_t first_ns = event_buffer_first_event_ns();

	sent_until_ns = CLAMP(first_ns, sent_until_ns, now_ns);
}

static void send_until_stopped(void)
{
	int64_t busy_ns = sent_until_ns;

	for (uint32_t state; (state = sender_state) != SENDER_STOPPING;) {
		if (state == SENDER_FINISHING) {
			say_goodbye();
			announce(SENDER_FINISHING, SENDER_AWAKE);
		} else if (!wait_for_change(SENDER_AWAKE, sent_until_ns + BATCHER_SPAN_NS)) {
			if (send_whole_spans())
				busy_ns = sent_until_ns;
			batcher_keep_alive(&batcher, clock_now_ns());
			if (sent_until_ns - busy_ns < IDLE_BEFORE_SLEEP_NS)
				continue;
			if (has_main_ended && thread_is_last())
				return;
			if (change_state(SENDER_AWAKE, SENDER_ASLEEP))
				sleep_through_silence();
		}
	}
}

static void *run(void *unused)
{
	event_buffer_is_own_work = true;
	thread_id = gettid();
	prctl(PR_SET_NAME, "earshot-preload");
	/* Before Linux 5.9 this fails, and the outlet's own check has to do. */
	if (!has_main_ended)
		close_range(0, ~0U, CLOSE_RANGE_UNSHARE);
	outlet_open_udp(&outlet, &server);
	send_until_stopped();
	send_the_rest();
	outlet_close(&outlet);
	sender_state = SENDER_ABSENT;
	thread_wake_all(&sender_state);
	return unused;
}

/* Gives the thread an order, once it has done with any other. Returns false if there is no thread. */
static bool order(uint32_t wanted, int64_t until_ns)
{
	for (uint32_t state; (state = sender_state) != SENDER_ABSENT;) {
		if (state != SENDER_AWAKE && state != SENDER_ASLEEP) {
			if (!wait_for_change(state, until_ns))
				return true;
		} else if (change_state(state, wanted)) {
			thread_wake_all(&sender_state);
			return true;
		}
	}
	return false;
}

static void start_thread(void)
{
	while (!change_state(SENDER_ABSENT, SENDER_AWAKE))
		wait_for_change(SENDER_FINISHING, clock_now_ns() + PATIENCE_NS);
	has_thread = !thread_start(&thread, run);
	if (!has_thread) {
		sender_state = SENDER_ABSENT;
		thread_wake_all(&sender_state);
	}
}

static void stop_thread(void)
{
	if (pthread_equal(thread, pthread_self()))
		return; /* it was the last, and is in exit() */
	order(SENDER_STOPPING, INT64_MAX);
	pthread_join(thread, NULL);

	/* The kernel lets a thread be joined before it has left the process. It leaves under a lock, which
	 * asking about a process group waits for. */
	const int64_t until_ns = clock_now_ns() + PATIENCE_NS;

	while (!tgkill(process, thread_id, 0) && clock_now_ns() < until_ns)
		clock_sleep_until(clock_now_ns() + 10 * NS_PER_US);
	(void)getpriority(PRIO_PGRP, 0);
}

static void change_pauses(bool is_pausing)
{
	struct interlude interlude;

	if (getpid() != process)
		return;
	begin_interlude(&interlude);
	pthread_mutex_lock(&turn);
	if (is_pausing && !n_pauses++ && has_thread) {
		stop_thread();
		has_thread = false;
	} else if (!is_pausing && n_pauses && !--n_pauses) {
		start_thread();
	}
	pthread_mutex_unlock(&turn);
	end_interlude(&interlude);
}

void sender_pause(void)
{
	change_pauses(true);
}

void sender_resume(void)
{
	change_pauses(false);
}

void sender_outlive_main(void)
{
	sender_pause();
	has_main_ended = true;
	sender_resume();
}

/* Without a thread, as after unshare(CLONE_NEWPID), the caller does the sending. */
void sender_finish(void)
{
	struct interlude interlude;

	if (getpid() != process)
		return;
	begin_interlude(&interlude);

	const int64_t until_ns = clock_now_ns() + PATIENCE_NS;

	if (order(SENDER_FINISHING, until_ns)) {
		wait_for_change(SENDER_FINISHING, until_ns);
	} else if (change_state(SENDER_ABSENT, SENDER_FINISHING)) {
		outlet_open_udp(&outlet, &server);
		say_goodbye();
		outlet_close(&outlet);
		announce(SENDER_FINISHING, SENDER_ABSENT);
	}
	end_interlude(&interlude);
}

void sender_wake(void)
{
	const int saved_errno = errno;

	announce(SENDER_ASLEEP, SENDER_AWAKE);
	errno = saved_errno;
}

static void begin_process(void)
{
	process = getpid();
	n_pauses = 1;
	sent_until_ns = clock_now_ns();
	spans_init();
	become_new_sender();
}

void sender_init(const struct endpoint *to, const char *from)
{
	server = *to;
	snprintf(source, sizeof(source), "%.*s", (int)text_shorten(text_of(from), WIRE_TEXT_MAX).length,
	         from);
	begin_process();
}

void sender_forget_parent(void)
{
	struct interlude interlude;

	begin_interlude(&interlude);
	/* Only a socket that was among the program's descriptors has come along. */
	if (outlet.capacity)
		outlet_close(&outlet);
	sender_state = SENDER_ABSENT;
	turn = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	has_thread = false;
	has_main_ended = false;
	event_buffer_forget_all();
	begin_process();
	end_interlude(&interlude);
}
