#include "cli/run/remote.h"

#include "base/report.h"
#include "base/signals.h"
#include "cli/run/link.h"
#include "cli/run/remote_events.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ARGUMENTS_MAX = 8 << 20, HANGUP_PATIENCE_MS = 2000 };

struct remote {
	remote_runner *runner;
	struct link link;
	struct remote_events events;
	struct queue arguments;
	pid_t run; /* leads the command's process group; 0 until it starts */
	bool has_ended, has_said_so;
};

static _Noreturn void become_run(struct remote *remote, int input, int output)
{
	const struct text words = queue_text(&remote->arguments);
	const struct local_run_outlet outlet = { remote->events.address, remote->events.probes_end,
		                                 remote_events_filter() };
	static char **argv;
	int argc = 0;

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signals_unblock_all();
	dup2(input, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	close(input);
	close(output);
	link_close(&remote->link);
	argv = calloc(words.length + 2, sizeof(*argv));
	if (!argv)
		_exit(report_failure("out of memory"));
	argv[argc++] = program_invocation_name;
	for (size_t at = 0; at < words.length; at += strlen(words.bytes + at) + 1)
		argv[argc++] = (char *)words.bytes + at;
	_exit(remote->runner(argc, argv, &outlet));
}

static int start_run(struct remote *remote, struct problem *problem)
{
	const struct text words = queue_text(&remote->arguments);
	const bool has_command = memmem(words.bytes, words.length, "\0--", sizeof("\0--")) != NULL;
	int input[2], output[2];

	if (!words.length || words.bytes[words.length - 1])
		return problem_set(problem, -EPROTO, "the command line came cut short");

	const int error = remote_events_open(&remote->events, has_command, problem);

	if (error)
		return error;
	if (pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC))
		return problem_set(problem, -errno, "cannot make a pipe: %s", strerror(errno));
	remote->link.sink = input[1];
	remote->link.source = output[0];
	remote->link.is_patient = false;

	const pid_t pid = fork();

	if (pid < 0)
		return problem_set(problem, -errno, "cannot start the run: %s", strerror(errno));
	if (!pid)
		become_run(remote, input[0], output[1]);
	setpgid(pid, pid);
	remote->run = pid;
	close(input[0]);
	close(output[1]);
	return 0;
}

static int handle_message(void *owner, const struct message *message, struct problem *problem)
{
	struct remote *remote = owner;

	if (message->kind == MESSAGE_SIGNAL && remote->run) {
		/* The near end is about to stop too. */
		remote->link.is_patient = message->number == SIGTSTP;
		kill(-remote->run, (int)message->number);
		return 0;
	}
	if (message->kind == MESSAGE_START && !remote->run)
		return start_run(remote, problem);
	if (message->kind != MESSAGE_ARGUMENTS || remote->run)
		return problem_set(problem, -EPROTO, "the near earshot spoke out of turn");
	if (remote->arguments.length > ARGUMENTS_MAX || queue_add(&remote->arguments, message->payload))
		return problem_set(problem, -E2BIG, "the command line is over %d MiB", ARGUMENTS_MAX >> 20);
	return 0;
}

/* The run stays a zombie, so that the number of its group stays ours. */
static void follow_run(struct remote *remote)
{
	siginfo_t info = { 0 };
	int unread = 0;

	if (!remote->run || remote->has_said_so ||
	    waitid(P_PID, (id_t)remote->run, &info, WEXITED | WNOHANG | WNOWAIT) || !info.si_pid)
		return;
	if (!remote->has_ended) {
		/* Whatever it has left in the background may write for ever. */
		ioctl(remote->link.source, FIONREAD, &unread);
		remote->link.source_left = (size_t)unread;
		remote_events_forward(&remote->events, &remote->link);
		remote->has_ended = true;
	}
	if (remote->link.source < 0) {
		link_send_number(&remote->link, MESSAGE_EXIT,
		                 (uint32_t)info.si_status +
		                         (info.si_code == CLD_EXITED ? 0U : MESSAGE_EXIT_SIGNALLED));
		remote->has_said_so = true;
	}
}

/* As a terminal would, and then by force. */
static void hang_up_on(pid_t run)
{
	kill(-run, SIGHUP);
	kill(-run, SIGCONT);
	child_ends_within(run, HANGUP_PATIENCE_MS);
	kill(-run, SIGKILL);
}

/* Goes on until the near end closes the link, which tells that it has had everything. */
static int relay(struct remote *remote, int signals, struct problem *problem)
{
	for (;;) {
		struct pollfd fds[] = { { signals, POLLIN, 0 },
			                { remote->has_ended ? -1 : remote->events.stream, POLLIN, 0 },
			                { remote->has_ended ? -1 : remote->events.socket, POLLIN, 0 } };
		const int error = link_turn(&remote->link, fds, COUNT_OF(fds), problem);

		if (error)
			return remote->has_said_so ? 0 : error;
		if (fds[1].revents || fds[2].revents)
			remote_events_forward(&remote->events, &remote->link);
		for (int number; fds[0].revents && (number = signals_take(signals));)
			if (number != SIGCHLD && number != SIGPIPE)
				return problem_set(problem, -EINTR, "ended by a signal (%s)",
				                   strsignal(number));
		follow_run(remote);
	}
}

int remote_serve(remote_runner *runner)
{
	static const int watched[] = { SIGCHLD, SIGPIPE, SIGINT, SIGTERM, SIGHUP, 0 };
	static struct remote remote;
	struct problem problem;

	if (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO))
		return report_failure("the link of --via must not be a terminal: leave out -t");
	subprocess_reserve_standard_descriptors();
	signal(SIGCHLD, SIG_DFL);

	const int signals = signals_divert(watched);

	if (signals < 0)
		return report_failure("cannot wait for signals: %s", strerror(-signals));
	remote.runner = runner;
	remote.events.stream = remote.events.socket = -1;
	link_init(&remote.link, STDIN_FILENO, STDOUT_FILENO);
	remote.link.handle = handle_message;
	remote.link.owner = &remote;
	fputs(MESSAGE_GREETING, stdout);
	if (report_flush_output(EXIT_DONE))
		return EXIT_FAILED;

	const int error = relay(&remote, signals, &problem);

	link_close(&remote.link);
	if (remote.run && !remote.has_ended)
		hang_up_on(remote.run);
	if (remote.run)
		waitpid(remote.run, NULL, 0);
	if (error == -EPIPE && !remote.run)
		report("the link closed before a run was asked for: --via must pass on its input (-i, and no "
		       "-n)");
	else if (error && error != -EPIPE)
		report("at the far end: %s", problem.text);
	return error ? EXIT_FAILED : EXIT_DONE;
}
