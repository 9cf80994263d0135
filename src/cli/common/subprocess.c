#include "cli/common/subprocess.h"

#include "base/clock.h"
#include "base/libc_compat.h"
#include "base/report.h"
#include "base/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHANNEL_FD = 3, PATIENCE_S = 20 };

void subprocess_reserve_standard_descriptors(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

/* dup2() alone would leave close-on-exec set when both are the same. */
static void hand_over(int fd, int as)
{
	dup2(fd, as);
	fcntl(as, F_SETFD, 0);
}

static _Noreturn void become_subprocess(const struct subprocess_spec *spec, int channel, pid_t parent)
{
	const int null = open("/dev/null", O_RDWR);

	setsid();
	signal(SIGTERM, SIG_DFL);
	signals_unblock_all();
	if (!spec->ends_with_channel)
		prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent)
		_exit(EXIT_FAILED);
	hand_over(null, STDIN_FILENO);
	hand_over(spec->output ? spec->output : null, STDOUT_FILENO);
	if (spec->messages)
		hand_over(spec->messages, STDERR_FILENO);
	hand_over(spec->is_mute ? null : STDERR_FILENO, STDERR_FILENO);
	hand_over(channel, CHANNEL_FD);
	closefrom(CHANNEL_FD + 1);
	if (spec->variable)
		putenv((char *)spec->variable);
	execvp(spec->argv[0], (char *const *)spec->argv);
	report("cannot run %s: %s", spec->argv[0], strerror(errno));
	_exit(EXIT_FAILED);
}

int subprocess_start(struct subprocess *subprocess, const struct subprocess_spec *spec,
                     struct problem *problem)
{
	const pid_t parent = getpid();
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return problem_set(problem, -errno, "cannot start %s: %s", spec->argv[0], strerror(errno));

	const pid_t pid = fork();
	const int error = errno;

	if (!pid)
		become_subprocess(spec, ends[1], parent);
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return problem_set(problem, -error, "cannot start %s: %s", spec->argv[0], strerror(error));
	}
	*subprocess = (struct subprocess){ pid, ends[0], spec->ends_with_channel };
	return 0;
}

static int read_byte(int fd, char *byte, int64_t until_ns)
{
	struct pollfd readable = { .fd = fd, .events = POLLIN };
	const int64_t left_ns = until_ns - clock_now_ns();
	const struct timespec timeout = clock_timespec_of(MAX(left_ns, 0));

	if (ppoll(&readable, 1, &timeout, NULL) <= 0)
		return -ETIMEDOUT;
	return read(fd, byte, 1) == 1 ? 0 : -EPIPE;
}

int subprocess_read_line(const struct subprocess *subprocess, char *line, size_t size, int64_t until_ns)
{
	size_t length = 0;
	char byte;
	int error;

	while (!(error = read_byte(subprocess->channel, &byte, until_ns)) && byte != '\n')
		if (length + 1 < size)
			line[length++] = byte;
	line[length] = '\0';
	return error;
}

bool child_has_ended(pid_t pid)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

bool child_ends_within(pid_t pid, int patience_ms)
{
	const int64_t until_ns = clock_now_ns() + patience_ms * NS_PER_MS;

	while (!child_has_ended(pid) && clock_now_ns() < until_ns)
		clock_sleep_until(clock_now_ns() + NS_PER_MS / 2);
	return child_has_ended(pid);
}

const char **subprocess_add_option(const char **end, const char *name, const char *value)
{
	if (value) {
		*end++ = name;
		*end++ = value;
	}
	return end;
}

int subprocess_stop(struct subprocess *subprocess)
{
	int status = 0;

	if (!subprocess->pid)
		return 0;
	if (subprocess->ends_with_channel)
		shutdown(subprocess->channel, SHUT_WR);
	else
		kill(subprocess->pid, SIGTERM);
	if (!child_ends_within(subprocess->pid, PATIENCE_S * 1000))
		kill(subprocess->pid, SIGKILL);
	waitpid(subprocess->pid, &status, 0);
	close(subprocess->channel);
	*subprocess = (struct subprocess){ 0 };
	return status;
}
