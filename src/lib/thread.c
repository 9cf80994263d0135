#include "lib/thread.h"

#include "base/clock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int thread_start(pthread_t *thread, void *(*run)(void *))
{
	sigset_t all;
	sigset_t before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	const int error = -pthread_create(thread, NULL, run, NULL);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

void thread_wait_while(_Atomic uint32_t *word, uint32_t value, int64_t until_ns)
{
	const struct timespec until = clock_timespec_of(until_ns);

	syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value, &until, NULL, FUTEX_BITSET_MATCH_ANY);
}

void thread_wake_all(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* The exe link goes with the main thread, which stays listed as a task. Asking this way takes no descriptor.
 */
bool thread_is_last(void)
{
	enum { DOT_LINKS = 2, MAIN_AND_THIS = 2 };
	struct stat tasks;
	char byte;

	return readlink("/proc/self/exe", &byte, 1) < 0 && errno == ENOENT &&
	       !stat("/proc/self/task", &tasks) && tasks.st_nlink == DOT_LINKS + MAIN_AND_THIS;
}
