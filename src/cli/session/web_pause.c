#include "cli/session/web_pause.h"

#include "base/report.h"
#include "base/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

bool web_pause_is_possible(void)
{
	return tcgetpgrp(STDIN_FILENO) == getpgrp() && isatty(STDERR_FILENO);
}

static int wait_at(int terminal, int channel, const char *why)
{
	static const int stops[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, 0 };
	const int signals = signals_divert(stops);
	struct pollfd polled[] = { { terminal, POLLIN, 0 }, { channel, POLLIN, 0 }, { signals, POLLIN, 0 } };
	char line[MAX_CANON];

	if (signals < 0)
		return 0;
	/* What was typed earlier was not meant for this. */
	tcflush(terminal, TCIFLUSH);
	report("%s", why);
	while (poll(polled, COUNT_OF(polled), -1) < 0 && errno == EINTR)
		continue;
	while (polled[0].revents && read(terminal, line, sizeof(line)) > 0)
		continue;

	const int number = signals_take(signals);

	close(signals);
	return number;
}

int web_pause(int channel, const char *why)
{
	const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	sigset_t mask;

	if (terminal < 0)
		return 0;
	pthread_sigmask(SIG_BLOCK, NULL, &mask);

	const int number = tcgetpgrp(terminal) == getpgrp() ? wait_at(terminal, channel, why) : 0;

	signals_restore(&mask);
	close(terminal);
	return number;
}
