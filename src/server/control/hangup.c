#include "server/control/hangup.h"

#include "base/clock.h"

#include <fcntl.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

/* Some terminals signal first and close after; others close, and the shell signals when it notices. */
#define SIGNAL_EARLY_NS (300 * NS_PER_MS)
#define SIGNAL_LATE_NS (2 * NS_PER_S)

void hangup_open(struct hangup *hangup)
{
	struct sigaction action;

	*hangup = (struct hangup){
		.terminal_fd = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK),
		.is_under_nohup = !sigaction(SIGHUP, NULL, &action) && action.sa_handler == SIG_IGN,
	};
}

void hangup_close(struct hangup *hangup)
{
	if (hangup->terminal_fd >= 0)
		close(hangup->terminal_fd);
	hangup->terminal_fd = -1;
}

void hangup_note_signal(struct hangup *hangup, int64_t now_ns)
{
	if (!hangup->signalled_ns)
		hangup->signalled_ns = now_ns;
}

enum hangup_verdict hangup_judge(struct hangup *hangup, int64_t now_ns)
{
	const int64_t signalled_ns = hangup->signalled_ns;

	if (hangup->terminal_fd >= 0 && tcgetsid(hangup->terminal_fd) < 0) {
		hangup_close(hangup);
		hangup->terminal_lost_ns = now_ns;
	}
	if (!signalled_ns || (hangup->terminal_fd >= 0 && now_ns - signalled_ns < SIGNAL_EARLY_NS))
		return HANGUP_NOTHING;
	hangup->signalled_ns = 0;
	if (!hangup->terminal_lost_ns || signalled_ns - hangup->terminal_lost_ns > SIGNAL_LATE_NS)
		return HANGUP_RELOAD;
	return hangup->is_under_nohup ? HANGUP_NOTHING : HANGUP_STOP;
}
