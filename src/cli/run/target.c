#include "cli/run/target.h"

#include "base/clock.h"
#include "base/signals.h"
#include "cli/common/programs.h"
#include "cli/common/subprocess.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

void target_init(struct target *target, char *const *argv)
{
	/* With SIGCHLD ignored, the kernel would throw our children's statuses away. */
	*target = (struct target){ .argv = argv, .ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN };
}

/* Each message is NAME=VALUE for the environment, until a lone NUL says to go. */
static bool pass_gate(int gate)
{
	for (ssize_t size; (size = recv(gate, NULL, 0, MSG_PEEK | MSG_TRUNC)) > 0;) {
		char *message = malloc((size_t)size);
		const bool has_come = message && recv(gate, message, (size_t)size, 0) == size;
		char *value = has_come ? strchr(message, '=') : NULL;

		if (value) {
			*value++ = '\0';
			setenv(message, value, 1);
		}
		free(message);
		if (!value)
			return has_come;
	}
	return false;
}

static _Noreturn void become_command(const struct target *target, int gate, const sigset_t *mask,
                                     const char *server)
{
	/* The one signal that cannot be passed on. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* Yama then lets our probes read its memory. That lasts through exec, but its children lack it. */
	prctl(PR_SET_PTRACER, getppid());
	if (target->ignores_children)
		signal(SIGCHLD, SIG_IGN);
	sigprocmask(SIG_SETMASK, mask, NULL);
	if (!setenv("EARSHOT_SERVER", server, 1) && pass_gate(gate))
		execvp(target->argv[0], target->argv);

	const int error = errno;

	send(gate, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

/* When the command closes a pipe, the other end must see it. Ours are all close-on-exec. */
static void let_go_of_inherited_descriptors(void)
{
	const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	DIR *directory = opendir("/proc/self/fd");

	if (null >= 0) {
		dup2(null, STDIN_FILENO);
		dup2(null, STDOUT_FILENO);
		close(null);
	}
	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		const int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd > STDERR_FILENO && !fcntl(fd, F_GETFD))
			close(fd);
	}
	closedir(directory);
}

static int cannot_run(const struct target *target, int error, struct problem *problem)
{
	const bool is_unknown = error == ENOENT && !strchr(target->argv[0], '/');

	return problem_set(problem, -error, "cannot run \"%s\": %s", target->argv[0],
	                   is_unknown ? "command not found" : strerror(error));
}

static bool may_exist(const char *path)
{
	return !access(path, F_OK) || errno != ENOENT;
}

int target_look_up(const struct target *target, struct problem *problem)
{
	const char *name = target->argv[0];
	char path[PATH_MAX];

	if (!*name || strchr(name, '/') ? may_exist(name)
	                                : !getenv("PATH") || programs_search_path(name, F_OK, path))
		return 0;
	return cannot_run(target, ENOENT, problem);
}

int target_prepare(struct target *target, const char *server, struct problem *problem)
{
	sigset_t all, mask;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return cannot_run(target, errno, problem);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &mask);
	target->pid = fork();

	const int error = errno;

	if (!target->pid) {
		close(ends[0]);
		become_command(target, ends[1], &mask, server);
	}
	close(ends[1]);
	if (target->pid < 0) {
		close(ends[0]);
		return cannot_run(target, error, problem);
	}
	target->gate = ends[0];
	group_signal_start(&target->group_signal);
	let_go_of_inherited_descriptors();
	return 0;
}

void target_set_variable(const struct target *target, const char *format, ...)
{
	va_list arguments;
	char *assignment;

	va_start(arguments, format);
	if (vasprintf(&assignment, format, arguments) >= 0) {
		send(target->gate, assignment, strlen(assignment) + 1, MSG_NOSIGNAL);
		free(assignment);
	}
	va_end(arguments);
}

int target_release(struct target *target, struct problem *problem)
{
	int error = 0;

	target->start_ns = clock_now_ns();
	send(target->gate, "", 1, MSG_NOSIGNAL);
	recv(target->gate, &error, sizeof(error), 0);
	close(target->gate);
	return error ? cannot_run(target, error, problem) : 0;
}

static bool has_the_terminal(void)
{
	const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (terminal < 0)
		return false;

	const bool has = tcgetpgrp(terminal) == getpgrp();

	close(terminal);
	return has;
}

/* The shell watches us, not the command. But a SIGSTOP away from the terminal comes from a tool that will
 * continue the command alone, and would leave us stopped. */
static void stop_if_it_has(const struct target *target)
{
	siginfo_t info = { 0 };

	waitid(P_PID, (id_t)target->pid, &info, WSTOPPED | WNOHANG);
	if (info.si_pid && (info.si_status != SIGSTOP || has_the_terminal()))
		signals_suffer(info.si_status);
}

static void pass_on(const struct target *target, const siginfo_t *info)
{
	const bool is_from_a_process = info->si_code <= 0;

	if (info->si_signo == SIGCHLD && !is_from_a_process)
		return;
	if (group_signal_arrived(&target->group_signal, info->si_signo)) {
		/* Had it led the job in our place, making a group of its own would have changed nothing. */
		if (getpgrp() == getpid() && getpgid(target->pid) == target->pid)
			kill(-target->pid, info->si_signo);
		return;
	}
	if (is_from_a_process && info->si_pid == target->pid)
		return;
	if (info->si_code == SI_QUEUE)
		sigqueue(target->pid, info->si_signo, info->si_value);
	else
		kill(target->pid, info->si_signo);
}

void target_wait(struct target *target)
{
	sigset_t all;

	sigfillset(&all);
	while (!child_has_ended(target->pid)) {
		siginfo_t info;

		if (sigwaitinfo(&all, &info) < 0)
			continue;
		pass_on(target, &info);
		if (info.si_signo == SIGCHLD)
			stop_if_it_has(target);
	}
	target->end_ns = clock_now_ns();
	group_signal_stop(&target->group_signal);
}

int target_reap(struct target *target)
{
	int status = 0;

	waitpid(target->pid, &status, 0);
	return status;
}

int target_pass_on_status(int status)
{
	if (!WIFSIGNALED(status))
		return WEXITSTATUS(status);
	/* A core of ours would replace the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	signals_suffer(WTERMSIG(status));
	return EXIT_SIGNALLED + WTERMSIG(status);
}
