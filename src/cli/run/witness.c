#include "cli/run/witness.h"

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

void witness_start(struct witness *witness)
{
	int ends[2];

	*witness = (struct witness){ 0 };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;

	const pid_t pid = fork();

	if (!pid)
		answer_questions(ends[1]);
	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	else
		*witness = (struct witness){ pid, ends[0] };
}

static bool ask(const struct witness *witness, int number)
{
	bool saw = false;

	send(witness->channel, &number, sizeof(number), MSG_NOSIGNAL);
	recv(witness->channel, &saw, sizeof(saw), 0);
	return saw;
}

/* After a SIGSTOP to the group and a SIGCONT to us alone, it could not answer. */
static void wake(const struct witness *witness)
{
	siginfo_t info = { 0 };

	waitid(P_PID, (id_t)witness->pid, &info, WSTOPPED | WNOHANG);
	if (info.si_pid) {
		kill(witness->pid, SIGCONT);
		ask(witness, SIGCONT);
	}
}

bool witness_saw(const struct witness *witness, int number)
{
	if (!witness->pid)
		return false;
	wake(witness);
	return ask(witness, number);
}

void witness_stop(struct witness *witness)
{
	if (!witness->pid)
		return;
	kill(witness->pid, SIGKILL);
	waitpid(witness->pid, NULL, 0);
	close(witness->channel);
	*witness = (struct witness){ 0 };
}
