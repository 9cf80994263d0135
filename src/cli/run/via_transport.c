#include "cli/run/via_transport.h"

#include "base/clock.h"
#include "base/report.h"
#include "base/signals.h"
#include "cli/common/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TERMINATION_PATIENCE_MS = 3000 };

static bool lacks_kubectl_dashes(const char *command)
{
	const size_t length = strlen(command);

	return strstr(command, "kubectl ") && strstr(command, " exec ") && !strstr(command, " -- ") &&
	       strcmp(command + length - strlen(" --"), " --") != 0;
}

/* These words read the same whether or not a shell sees them on the way. The rest goes over the link. */
static _Noreturn void become_transport(const char *command, const char *words, int input, int output)
{
	char *script;

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	signals_unblock_all();
	dup2(input, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	if (asprintf(&script, "%s%s %s", command, lacks_kubectl_dashes(command) ? " --" : "", words) >= 0)
		execl("/bin/sh", "sh", "-c", script, (char *)NULL);
	_exit(report_failure("cannot run /bin/sh: %s", strerror(errno)));
}

int via_transport_start(struct via_transport *transport, const char *command, const char *words,
                        struct problem *problem)
{
	int to[2] = { -1, -1 }, from[2] = { -1, -1 };
	const pid_t pid = pipe2(to, O_CLOEXEC) || pipe2(from, O_CLOEXEC) ? -1 : fork();
	const int error = errno;

	if (!pid)
		become_transport(command, words, to[0], from[1]);
	*transport = (struct via_transport){ pid, to[1], from[0], -1 };
	close(to[0]);
	close(from[1]);
	if (pid < 0) {
		via_transport_hang_up(transport);
		return problem_set(problem, -error, "cannot start \"%s\": %s", command, strerror(error));
	}
	setpgid(pid, pid);
	return 0;
}

int via_transport_lend_terminal(struct via_transport *transport, struct problem *problem)
{
	siginfo_t info = { 0 };

	waitid(P_PID, (id_t)transport->pid, &info, WSTOPPED | WNOHANG);
	if (!info.si_pid)
		return 0;
	via_transport_take_terminal_back(transport);
	transport->terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (tcgetpgrp(transport->terminal) != getpgrp() || tcsetpgrp(transport->terminal, transport->pid))
		return problem_set(problem, -ENOTTY, "it wants the terminal: run earshot in the foreground");
	kill(-transport->pid, SIGCONT);
	return 0;
}

void via_transport_take_terminal_back(struct via_transport *transport)
{
	if (transport->terminal < 0)
		return;
	if (tcgetpgrp(transport->terminal) == transport->pid)
		tcsetpgrp(transport->terminal, getpgrp());
	close(transport->terminal);
	transport->terminal = -1;
}

void via_transport_hang_up(struct via_transport *transport)
{
	if (transport->to >= 0)
		close(transport->to);
	if (transport->from >= 0)
		close(transport->from);
	transport->to = transport->from = -1;
}

int via_transport_stop(struct via_transport *transport, int patience_ms)
{
	int status = 0;

	via_transport_hang_up(transport);
	if (!child_ends_within(transport->pid, patience_ms)) {
		kill(-transport->pid, SIGTERM);
		kill(-transport->pid, SIGCONT);
		child_ends_within(transport->pid, TERMINATION_PATIENCE_MS);
	}
	kill(-transport->pid, SIGKILL);
	waitpid(transport->pid, &status, 0);
	via_transport_take_terminal_back(transport);
	return status;
}
