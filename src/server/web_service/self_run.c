#include "server/web_service/self_run.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANCEL_LOOK_MS = 20 };

/* Returns 0 or an errno. */
static int spawn(pid_t *pid, const char *const *argv, const char *directory, int messages)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawn_file_actions_init(&actions);

	int error = posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);

	if (!error)
		error = posix_spawn_file_actions_adddup2(&actions, messages, STDOUT_FILENO);
	if (!error)
		error = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	if (!error)
		error = posix_spawn_file_actions_addchdir_np(&actions, directory);
	/* That is this version, even after an upgrade has replaced the file. */
	if (!error)
		error = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, (char *const *)argv,
		                    environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error;
}

/* Until its end. Keeps the last that was said. */
static void read_messages(int fd, const atomic_bool *is_cancelled, struct problem *said)
{
	struct pollfd polled = { fd, POLLIN, 0 };
	size_t length = 0;

	while (!*is_cancelled) {
		if (poll(&polled, 1, CANCEL_LOOK_MS) <= 0)
			continue;
		if (length == sizeof(said->text) - 1)
			length = 0;

		const ssize_t size = read(fd, said->text + length, sizeof(said->text) - 1 - length);

		if (size <= 0)
			break;
		length += (size_t)size;
	}
	said->text[length] = '\0';
}

int self_run(const char *const *argv, const char *directory, const atomic_bool *is_cancelled,
             struct problem *problem)
{
	struct problem said;
	int messages[2];
	int status = 0;
	pid_t pid;

	if (pipe2(messages, O_CLOEXEC))
		return problem_set(problem, -errno, "cannot run earshot %s: %s", argv[1], strerror(errno));

	const int error = spawn(&pid, argv, directory, messages[1]);

	close(messages[1]);
	if (!error)
		read_messages(messages[0], is_cancelled, &said);
	close(messages[0]);
	if (error)
		return problem_set(problem, -error, "cannot run earshot %s: %s", argv[1], strerror(error));
	if (*is_cancelled)
		kill(pid, SIGKILL);
	waitpid(pid, &status, 0);
	if (WIFSIGNALED(status))
		return problem_set(problem, -EIO, "earshot %s was ended by signal %d", argv[1],
		                   WTERMSIG(status));

	const struct text complaint = text_trim(text_of(said.text));

	return status ? problem_set(problem, -EIO, "%.*s", (int)complaint.length, complaint.bytes) : 0;
}
