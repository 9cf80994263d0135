#include "cli/run/group_signal.h"

#include "base/libc_compat.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool take_pending(int number)
{
	sigset_t wanted;

	sigemptyset(&wanted);
	sigaddset(&wanted, number);
	return sigtimedwait(&wanted, NULL, &(struct timespec){ 0 }) == number;
}

static _Noreturn void answer_questions(int channel)
{
	int number;

	/* Under our name, "killall earshot" would look like a signal to the group. */
	prctl(PR_SET_NAME, "signal-witness");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(channel, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	while (recv(STDIN_FILENO, &number, sizeof(number), 0) == sizeof(number)) {
		const bool saw = take_pending(number);

		send(STDIN_FILENO, &saw, sizeof(saw), 0);
	}
	_exit(0);
}

void group_signal_start(struct group_signal *group_signal)
{
	int ends[2];

	*group_signal = (struct group_signal){ 0 };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;

	const pid_t pid = fork();

	if (!pid)
		answer_questions(ends[1]);
	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	else
		*group_signal = (struct group_signal){ pid, ends[0] };
}

static bool ask(const struct group_signal *group_signal, int number)
{
	bool saw = false;

	send(group_signal->channel, &number, sizeof(number), MSG_NOSIGNAL);
	recv(group_signal->channel, &saw, sizeof(saw), 0);
	return saw;
}

/* After a SIGSTOP to the group and a SIGCONT to us alone, it could not answer. */
static void wake(const struct group_signal *group_signal)
{
	siginfo_t info = { 0 };

	waitid(P_PID, (id_t)group_signal->pid, &info, WSTOPPED | WNOHANG);
	if (info.si_pid) {
		kill(group_signal->pid, SIGCONT);
		ask(group_signal, SIGCONT);
	}
}

bool group_signal_arrived(const struct group_signal *group_signal, int number)
{
	if (!group_signal->pid)
		return false;
	wake(group_signal);
	return ask(group_signal, number);
}

void group_signal_stop(struct group_signal *group_signal)
{
	if (!group_signal->pid)
		return;
	kill(group_signal->pid, SIGKILL);
	waitpid(group_signal->pid, NULL, 0);
	close(group_signal->channel);
	*group_signal = (struct group_signal){ 0 };
}
