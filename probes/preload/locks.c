/* lock.wait. A lock is tried first, so one that is free costs no reading of the clock and makes no event. */
#include "base/clock.h"
#include "probes/preload/subject.h"

#include <errno.h>
#include <pthread.h>

static int waited(int error, int64_t began_ns, const void *lock)
{
	if (!error || error == ETIMEDOUT || error == EOWNERDEAD)
		event_buffer_put_call(LOCK_WAIT, began_ns, subject_of_lock, lock);
	return error;
}

#define LOCK_HOOK(name, try, arguments, ...)                                                                 \
	HOOK(int, name, __VA_ARGS__)                                                                         \
	{                                                                                                    \
		if (!event_buffer_wants(LOCK_WAIT))                                                          \
			return NEXT(name) arguments;                                                         \
		const int error = try(lock);                                                                 \
		if (!error || error == EOWNERDEAD || error == ENOTRECOVERABLE)                               \
			return error;                                                                        \
		const int64_t began_ns = clock_now_ns();                                                     \
		return waited(NEXT(name) arguments, began_ns, lock);                                         \
	}

#define LOCK_HOOKS(family, verb)                                                                             \
	LOCK_HOOK(family##_##verb, family##_try##verb, (lock), family##_t *lock)                             \
	LOCK_HOOK(family##_timed##verb, family##_try##verb, (lock, until), family##_t *lock,                 \
	          const struct timespec *until)                                                              \
	LOCK_HOOK(family##_clock##verb, family##_try##verb, (lock, clock, until), family##_t *lock,          \
	          clockid_t clock, const struct timespec *until)

LOCK_HOOKS(pthread_mutex, lock)
LOCK_HOOKS(pthread_rwlock, rdlock)
LOCK_HOOKS(pthread_rwlock, wrlock)
