/* Signals for a loop around poll(), and the masks of the threads and processes that it starts. */
#pragma once

#include <signal.h>
#include <stddef.h>

/* Blocks those in a list that ends with 0, and returns a descriptor that has them to read, or -errno. A
 * SIGHUP that is being ignored, as under nohup, stays so. */
int signals_divert(const int *numbers);

/* The next that has come, or 0. */
int signals_take(int fd);

/* Lets a signal do to us what it does by default. Returns, with it blocked, if that is to stop, once we are
 * continued. */
void signals_suffer(int number);

/* For starting threads, which inherit the mask. Returns the mask as it was, for signals_restore(). */
static inline sigset_t signals_block_all(void)
{
	sigset_t all;
	sigset_t before;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	return before;
}

static inline void signals_restore(const sigset_t *before)
{
	pthread_sigmask(SIG_SETMASK, before, NULL);
}

void signals_unblock_all(void);
