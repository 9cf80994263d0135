/* The four calls, and what fork() and exit() do to them. */
#include "lib/earshot.h"

#include "lib/batcher.h"
#include "lib/collector.h"
#include "lib/journal.h"
#include "lib/thread.h"

#include <errno.h>
#include <pthread.h>

#undef earshot_emit

/* Held while the collector opens or closes. It refuses the thread that holds it, which is how exit() from a
 * signal handler, or an emit from within malloc(), avoids waiting for itself. */
static pthread_mutex_t turn = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static int cancel_state; /* of the thread whose turn it is */
static bool was_ignored; /* likewise */
static int set_up_error;

static bool take_turn(void)
{
	if (pthread_mutex_lock(&turn))
		return false;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	was_ignored = earshot_preload_ignore && earshot_preload_ignore(true);
	return true;
}

static void restore_preload(void)
{
	if (earshot_preload_ignore)
		earshot_preload_ignore(was_ignored);
}

static void end_turn(void)
{
	const int state = cancel_state;

	restore_preload();
	pthread_mutex_unlock(&turn);
	pthread_setcancelstate(state, NULL);
}

static void before_fork(void)
{
	take_turn();
	registry_lock();
	collector_before_fork();
}

static void after_fork_in_parent(void)
{
	collector_after_fork(false);
	registry_unlock();
	end_turn();
}

static void after_fork_in_child(void)
{
	journal_forget_all();
	collector_after_fork(true);
	registry_unlock();
	restore_preload();
	/* The thread has a new id, so the mutex would not know it as its holder. */
	turn = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
	pthread_setcancelstate(cancel_state, NULL);
}

static void set_up(void)
{
	set_up_error = journal_set_up();
	if (!set_up_error)
		set_up_error = -pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static int set_up_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, set_up);
	return set_up_error;
}

int earshot_open(const char *server, const char *source)
{
	char default_source[WIRE_TEXT_MAX + 1];
	struct endpoint endpoint;
	struct problem problem;
	int error = set_up_once();

	if (!error)
		error = outlet_find_server(&endpoint, outlet_choose_server(server), &problem);
	if (error)
		return error;
	if (!source || !*source)
		source = batcher_default_source(default_source, NULL);
	if (!take_turn())
		return -EDEADLK;
	collector_close();
	error = collector_open(&endpoint, source);
	end_turn();
	return error;
}

earshot_cog earshot_register(const char *type)
{
	return set_up_once() ? 0 : registry_add(type);
}

__attribute__((cold, noinline)) static void rouse_collector(uint32_t state)
{
	const int saved_errno = errno;

	if (state == COLLECTOR_ASLEEP) {
		collector_wake();
	} else if (take_turn()) {
		collector_resume();
		end_turn();
	}
	errno = saved_errno;
}

/* Apart, so that the counting path needs no stack frame. */
__attribute__((noinline)) static void emit_in_full(earshot_cog cog, float quality)
{
	const uint32_t state = atomic_load_explicit(&collector_state, memory_order_acquire);

	if (state == COLLECTOR_CLOSED || !registry_has(cog))
		return;
	if (state == COLLECTOR_FORKED)
		rouse_collector(state);
	journal_write(cog, quality);
	if (collector_state == COLLECTOR_ASLEEP)
		rouse_collector(COLLECTOR_ASLEEP);
}

void earshot_emit(earshot_cog cog, float quality)
{
	if (!earshot_try_count(cog, quality))
		emit_in_full(cog, quality);
}

/* As a destructor, it runs after the program's own exit handlers, which may still emit. */
__attribute__((destructor)) void earshot_close(void)
{
	if (!take_turn())
		return;
	collector_close();
	end_turn();
}
