/* The public calls, and what fork() and the end of the program do to them. */
#include "lib/earshot.h"

#include "lib/flush_interval.h"
#include "lib/journal.h"
#include "lib/journal_drain.h"
#include "lib/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>

#undef earshot_emit
#undef earshot_emit_duration
#undef earshot_emit_size
#undef earshot_emit_share

/* Held while the collector opens or closes. It refuses the thread that holds it, which is how exit() from a
 * signal handler, or an emit from within malloc(), avoids waiting for itself. */
static pthread_mutex_t lifecycle;
static atomic_bool has_lifecycle;
static int cancel_state;       /* of the thread that holds it */
static bool was_ignored;       /* likewise */
static unsigned n_inner_forks; /* likewise: forks that began while it already held it */
static int set_up_error;

/* Only glibc has a static initializer for such a mutex. */
static void init_lifecycle(void)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
	pthread_mutex_init(&lifecycle, &attributes);
	pthread_mutexattr_destroy(&attributes);
	has_lifecycle = true;
}

static bool lock_lifecycle(void)
{
	if (!has_lifecycle || pthread_mutex_lock(&lifecycle))
		return false;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	was_ignored = earshot_preload_ignore && earshot_preload_ignore(true);
	return true;
}

static void unlock_lifecycle(void)
{
	const int state = cancel_state;

	if (earshot_preload_ignore)
		earshot_preload_ignore(was_ignored);
	pthread_mutex_unlock(&lifecycle);
	pthread_setcancelstate(state, NULL);
}

/* A signal handler may fork in the middle of an open or a close, which must keep its lock. */
static void before_fork(void)
{
	if (!lock_lifecycle())
		n_inner_forks++;
	registry_lock();
	collector_lock();
}

static void end_fork(void)
{
	if (n_inner_forks)
		n_inner_forks--;
	else
		unlock_lifecycle();
}

static void after_fork_in_parent(void)
{
	collector_unlock();
	registry_unlock();
	end_fork();
}

static void after_fork_in_child(void)
{
	journal_forget_all();
	collector_forget_parent();
	registry_unlock();
	/* The thread has a new id, so the mutex would not know it as its holder. */
	init_lifecycle();
	pthread_mutex_lock(&lifecycle);
	end_fork();
}

/* For an end that runs no destructor. It leaves the library open, since an exec() may fail. */
static void finish(void)
{
	collector_ask_to_finish();
}

static void set_up(void)
{
	init_lifecycle();
	set_up_error = journal_set_up();
	if (!set_up_error)
		set_up_error = -pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
	if (!set_up_error && at_quick_exit(finish))
		set_up_error = -ENOMEM;
	if (!set_up_error && earshot_preload_at_end)
		earshot_preload_at_end(finish);
}

static int set_up_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, set_up);
	return set_up_error;
}

static void set_up_thread(void)
{
	prctl(PR_SET_NAME, "earshot");
	if (earshot_preload_ignore)
		earshot_preload_ignore(true);
}

static const struct collector_client client = {
	.drain = journal_drain_send,
	.first_event_ns = journal_drain_first_tick_ns,
	.set_up_thread = set_up_thread,
	.is_last_thread = thread_is_last,
};

static int start_sending(void)
{
	journal_drain_discard();

	int error = collector_open();

	if (!error)
		error = collector_start();
	if (error)
		collector_close();
	return error;
}

static void stop_sending(void)
{
	collector_stop();
	collector_finish();
	collector_close();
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

	const int flush_ms = flush_interval_choose_ms(&problem);

	if (flush_ms < 0)
		return flush_ms;
	if (!source || !*source)
		source = batcher_default_source(default_source, NULL);
	if (!lock_lifecycle())
		return -EDEADLK;
	stop_sending();
	collector_configure(&client, &endpoint, source, flush_ms);
	error = start_sending();
	unlock_lifecycle();
	return error;
}

earshot_cog earshot_register(const char *type)
{
	return set_up_once() ? 0 : registry_add(type);
}

earshot_cog earshot_register_detail(earshot_cog cog, const char *detail)
{
	return registry_has(cog) ? registry_add_detail(cog, detail) : 0;
}

__attribute__((cold, noinline)) static void resume_after_fork(void)
{
	const int saved_errno = errno;

	if (lock_lifecycle()) {
		if (collector_state == COLLECTOR_FORKED)
			start_sending();
		unlock_lifecycle();
	}
	errno = saved_errno;
}

/* Apart, so that the counting path needs no stack frame. */
__attribute__((noinline)) static void emit_in_full(earshot_cog cog, float quality, enum unit unit)
{
	const uint32_t state = atomic_load_explicit(&collector_state, memory_order_acquire);

	if (state == COLLECTOR_CLOSED || !registry_has(cog))
		return;
	if (state == COLLECTOR_FORKED)
		resume_after_fork();
	if (unit)
		registry_set_unit(cog, unit);
	journal_write(cog, quality);
	collector_notify();
}

static inline void emit(earshot_cog cog, float quality, enum unit unit)
{
	if (!earshot_try_count(cog, quality))
		emit_in_full(cog, quality, unit);
}

/* A number from 2^63 on is a difference that came out negative. */
static inline float log_quality(uint64_t number, uint64_t units)
{
	return number > INT64_MAX ? 0 : (float)(int64_t)units / EARSHOT_SUM_UNIT;
}

void earshot_emit(earshot_cog cog, float quality)
{
	emit(cog, quality, UNIT_NONE);
}

void earshot_emit_duration(earshot_cog cog, uint64_t nanoseconds)
{
	emit(cog, log_quality(nanoseconds, earshot_duration_units(nanoseconds)), UNIT_DURATION);
}

void earshot_emit_size(earshot_cog cog, uint64_t bytes)
{
	emit(cog, log_quality(bytes, earshot_size_units(bytes)), UNIT_SIZE);
}

void earshot_emit_share(earshot_cog cog, float share)
{
	emit(cog, share, UNIT_SHARE);
}

/* As a destructor, it runs after the program's own exit handlers, which may still emit. */
__attribute__((destructor)) void earshot_close(void)
{
	if (!lock_lifecycle())
		return;
	stop_sending();
	unlock_lifecycle();
}
