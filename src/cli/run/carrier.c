#include "cli/run/carrier.h"

#include "base/clock.h"
#include "base/report.h"
#include "base/signals.h"
#include "cli/helper.h"
#include "cli/run/far.h"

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
static _Noreturn void become_carrier(const char *command, int input, int output)
{
	char *script;

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	signals_unblock_all();
	dup2(input, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	if (asprintf(&script, "%s%s earshot run --" FAR_OPTION, command,
	             lacks_kubectl_dashes(command) ? " --" : "") >= 0)
		execl("/bin/sh", "sh", "-c", script, (char *)NULL);
	_exit(report_failure("cannot run /bin/sh: %s", strerror(errno)));
}

int carrier_start(struct carrier *carrier, const char *command, struct problem *problem)
{
	int to[2] = { -1, -1 }, from[2] = { -1, -1 };
	const pid_t pid = pipe2(to, O_CLOEXEC) || pipe2(from, O_CLOEXEC) ? -1 : fork();
	const int error = errno;

	if (!pid)
		become_carrier(command, to[0], from[1]);
	*carrier = (struct carrier){ pid, to[1], from[0], -1 };
	close(to[0]);
	close(from[1]);
	if (pid < 0) {
		carrier_hang_up(carrier);
		return problem_set(problem, -error, "cannot start \"%s\": %s", command, strerror(error));
	}
	setpgid(pid, pid);
	return 0;
}

int carrier_lend_terminal(struct carrier *carrier, struct problem *problem)
{
	siginfo_t info = { 0 };

	waitid(P_PID, (id_t)carrier->pid, &info, WSTOPPED | WNOHANG);
	if (!info.si_pid)
		return 0;
	carrier_take_terminal_back(carrier);
	carrier->terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (tcgetpgrp(carrier->terminal) != getpgrp() || tcsetpgrp(carrier->terminal, carrier->pid))
		return problem_set(problem, -ENOTTY, "it wants the terminal: run earshot in the foreground");
	kill(-carrier->pid, SIGCONT);
	return 0;
}

void carrier_take_terminal_back(struct carrier *carrier)
{
	if (carrier->terminal < 0)
		return;
	if (tcgetpgrp(carrier->terminal) == carrier->pid)
		tcsetpgrp(carrier->terminal, getpgrp());
	close(carrier->terminal);
	carrier->terminal = -1;
}

void carrier_hang_up(struct carrier *carrier)
{
	if (carrier->to >= 0)
		close(carrier->to);
	if (carrier->from >= 0)
		close(carrier->from);
	carrier->to = carrier->from = -1;
}

int carrier_stop(struct carrier *carrier, int patience_ms)
{
	int status = 0;

	carrier_hang_up(carrier);
	if (!child_ends_within(carrier->pid, patience_ms)) {
		kill(-carrier->pid, SIGTERM);
		kill(-carrier->pid, SIGCONT);
		child_ends_within(carrier->pid, TERMINATION_PATIENCE_MS);
	}
	kill(-carrier->pid, SIGKILL);
	waitpid(carrier->pid, &status, 0);
	carrier_take_terminal_back(carrier);
	return status;
}
