#include "bus/interrupt_timer.h"

#include "base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

/* It is ignored by default, so a handler that does nothing changes little for the rest of the process. */
#define INTERRUPT_TIMER_SIGNAL SIGURG

/* Older C libraries lack the name that sigevent(3type) gives. */
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static void wake(int number)
{
	(void)number;
}

static void mask(int how)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, INTERRUPT_TIMER_SIGNAL);
	pthread_sigmask(how, &only, NULL);
}

int interrupt_timer_start(timer_t *timer, int64_t period_ns)
{
	const struct timespec period = clock_timespec_of(period_ns);
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = INTERRUPT_TIMER_SIGNAL };

	event.sigev_notify_thread_id = gettid();
	if (timer_create(CLOCK_MONOTONIC, &event, timer))
		return -errno;
	sigaction(INTERRUPT_TIMER_SIGNAL, &(struct sigaction){ .sa_handler = wake }, NULL);
	mask(SIG_UNBLOCK);
	timer_settime(*timer, 0, &(struct itimerspec){ .it_interval = period, .it_value = period }, NULL);
	return 0;
}

void interrupt_timer_stop(timer_t timer)
{
	timer_delete(timer);
	mask(SIG_BLOCK);
}
