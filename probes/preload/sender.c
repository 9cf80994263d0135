#include "probes/preload/sender.h"

#include "lib/collector.h"
#include "lib/thread.h"
#include "probes/preload/descriptor.h"
#include "probes/preload/event_buffer.h"
#include "probes/preload/named_calls.h"
#include "probes/preload/spans.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static pid_t process, thread_id;
static pthread_mutex_t pause_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned n_pauses;
static atomic_bool has_main_ended;
static void (*_Atomic finish_library)(void); /* of libearshot, if the program uses it */

/* What a program's thread puts aside while it does our work. */
struct saved_context {
	sigset_t signals;
	int cancel_state, saved_errno;
	bool was_own_work;
};

static void begin_own_work(struct saved_context *saved)
{
	sigset_t all;

	saved->saved_errno = errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved->signals);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved->cancel_state);
	saved->was_own_work = event_buffer_is_own_work;
	event_buffer_is_own_work = true;
}

static void end_own_work(const struct saved_context *saved)
{
	event_buffer_is_own_work = saved->was_own_work;
	pthread_sigmask(SIG_SETMASK, &saved->signals, NULL);
	pthread_setcancelstate(saved->cancel_state, NULL);
	errno = saved->saved_errno;
}

static void drain(struct batcher *batcher, int64_t from_ns, int64_t until_ns, int64_t elapsed_ns)
{
	descriptor_forget_all();
	spans_send(batcher, from_ns, until_ns, elapsed_ns);
}

static int64_t first_event_ns(void)
{
	const int64_t unnamed_ns = event_buffer_first_event_ns(), named_ns = named_calls_first_ns();

	return MIN(unnamed_ns, named_ns);
}

static void set_up_thread(void)
{
	event_buffer_is_own_work = true;
	thread_id = gettid();
	prctl(PR_SET_NAME, "earshot-preload");
	/* Before Linux 5.9 this fails, and the outlet's own check has to do. */
	if (!has_main_ended)
		close_range(0, ~0U, CLOSE_RANGE_UNSHARE);
}

static bool is_last_thread(void)
{
	return has_main_ended && thread_is_last();
}

static const struct collector_client client = {
	.drain = drain,
	.first_event_ns = first_event_ns,
	.set_up_thread = set_up_thread,
	.is_last_thread = is_last_thread,
	.opens_socket_late = true,
	.starts_silent = true,
};

/* The kernel lets a thread be joined before it has left the process. It leaves under a lock, which asking
 * about a process group waits for. */
static void wait_until_thread_is_gone(void)
{
	const int64_t until_ns = clock_now_ns() + COLLECTOR_TIMEOUT_NS;

	while (!tgkill(process, thread_id, 0) && clock_now_ns() < until_ns)
		clock_sleep_until(clock_now_ns() + 10 * NS_PER_US);
	(void)getpriority(PRIO_PGRP, 0);
}

static void change_pauses(bool is_pausing)
{
	struct saved_context saved;

	if (getpid() != process)
		return;
	begin_own_work(&saved);
	pthread_mutex_lock(&pause_lock);
	if (is_pausing && !n_pauses++ && collector_stop())
		wait_until_thread_is_gone();
	else if (!is_pausing && n_pauses && !--n_pauses)
		collector_start();
	pthread_mutex_unlock(&pause_lock);
	end_own_work(&saved);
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

void earshot_preload_at_end(void (*finish)(void))
{
	finish_library = finish;
}

void sender_finish(void)
{
	struct saved_context saved;

	if (getpid() != process)
		return;
	begin_own_work(&saved);
	if (finish_library)
		finish_library();
	collector_finish();
	end_own_work(&saved);
}

static void begin_process(void)
{
	process = getpid();
	n_pauses = 1;
	spans_init();
	collector_open();
}

void sender_init(const struct endpoint *to, const char *from, int flush_ms)
{
	collector_configure(&client, to, from, flush_ms);
	begin_process();
}

void sender_forget_parent(void)
{
	struct saved_context saved;

	begin_own_work(&saved);
	collector_forget_parent();
	pause_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	has_main_ended = false;
	event_buffer_forget_all();
	named_calls_forget_all();
	begin_process();
	end_own_work(&saved);
}
