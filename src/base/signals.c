#include "base/signals.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

int signals_divert(const int *numbers)
{
	struct sigaction hangup;
	sigset_t set;

	sigaction(SIGHUP, NULL, &hangup);
	sigemptyset(&set);
	for (; *numbers; numbers++)
		if (*numbers != SIGHUP || hangup.sa_handler != SIG_IGN)
			sigaddset(&set, *numbers);
	sigprocmask(SIG_BLOCK, &set, NULL);

	const int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

int signals_take(int fd)
{
	struct signalfd_siginfo info;

	return read(fd, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}

void signals_suffer(int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

void signals_unblock_all(void)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}
