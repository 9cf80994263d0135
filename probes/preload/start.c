/* Starts the sender in a new program, and in the child of a fork(). */
#include "lib/flush_interval.h"
#include "lib/thread.h"
#include "probes/preload/event_buffer.h"
#include "probes/preload/fatal_signals.h"
#include "probes/preload/sender.h"
#include "probes/preload/spans.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((weak, visibility("default"))) void thread_sanitizer(void) __asm__("__tsan_init");

static pthread_key_t main_thread_key;

bool earshot_preload_ignore(bool is_ignored)
{
	const bool was_ignored = event_buffer_is_own_work;

	event_buffer_is_own_work = is_ignored;
	return was_ignored;
}

static void end_main_thread(void *unused)
{
	(void)unused;
	sender_outlive_main();
}

static void mark_main_thread(void)
{
	pthread_setspecific(main_thread_key, &main_thread_key);
}

static void after_fork_in_child(void)
{
	sender_forget_parent();
	mark_main_thread();
}

static void at_exit(int status, void *unused)
{
	(void)status;
	(void)unused;
	sender_finish();
}

static int set_up(struct problem *problem)
{
	const char *source = secure_getenv("EARSHOT_SOURCE");
	char default_source[WIRE_TEXT_MAX + 1];
	struct endpoint server;
	const int error = outlet_find_server(&server, outlet_choose_server(NULL), problem);

	if (error)
		return problem_prefix(problem, error, "EARSHOT_SERVER: ");

	const int flush_ms = flush_interval_choose_ms(problem);

	if (flush_ms < 0)
		return flush_ms;
	/* It cannot see our atomics, so it would report races, and it forbids a thread after fork(). */
	if (thread_sanitizer)
		return problem_set(problem, -ENOTSUP,
		                   "not listening to a program that runs under ThreadSanitizer");
	/* Unlike a destructor or atexit(), on_exit() runs after the destructors of every other library. */
	if (pthread_key_create(&main_thread_key, end_main_thread) ||
	    pthread_atfork(NULL, NULL, after_fork_in_child) || on_exit(at_exit, NULL) ||
	    at_quick_exit(sender_finish))
		return problem_set(problem, -ENOMEM, "out of memory");
	mark_main_thread();
	event_buffer_omitted = spans_kinds_in(secure_getenv("EARSHOT_OMIT"));
	sender_init(&server, source && *source ? source : batcher_default_source(default_source, NULL),
	            flush_ms);
	sender_resume();
	fatal_signals_catch();
	return 0;
}

__attribute__((constructor)) static void start(void)
{
	const int saved_errno = errno;
	struct problem problem;

	event_buffer_is_own_work = true;
	hook_find_all();
	if (set_up(&problem)) {
		dprintf(STDERR_FILENO, "earshot-preload: %s\n", problem.text);
	}
	event_buffer_is_own_work = false;
	errno = saved_errno;
}

/* The thread starts here and not in the fork handler, where the program's allocator may still be locked. */
static int resume_if_child(int result)
{
	if (!result)
		sender_resume();
	return result;
}

HOOK(pid_t, fork, void)
{
	return resume_if_child(NEXT(fork)());
}

HOOK(pid_t, forkpty, int *master, char *name, const void *settings, const void *size)
{
	return resume_if_child(NEXT(forkpty)(master, name, settings, size));
}

/* The parent leaves by an _exit() that no hook sees. */
HOOK(int, daemon, int keeps_directory, int keeps_streams)
{
	sender_finish();
	return resume_if_child(NEXT(daemon)(keeps_directory, keeps_streams));
}
