#include "probes/log/tee.h"

#include "probes/log/scan.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct text unwritten; /* when a signal came; the caller's buffers are static */
static int error;

static void write_some(size_t most)
{
	const ssize_t size = error ? 0 : write(STDOUT_FILENO, unwritten.bytes, MIN(unwritten.length, most));

	if (size < 0 && errno != EINTR && errno != EAGAIN) {
		error = errno;
		report("cannot write to standard output: %s; still listening", strerror(error));
	}
	unwritten = scan_from(unwritten, error ? unwritten.length : (size_t)MAX(size, 0));
}

static void copy_the_rest(void)
{
	static char bytes[64 * 1024];
	ssize_t size;

	do {
		while (unwritten.length) {
			poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, -1);
			write_some(SIZE_MAX);
		}
		poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, -1);
		size = read(STDIN_FILENO, bytes, sizeof(bytes));
		unwritten = (struct text){ bytes, (size_t)MAX(size, 0) };
	} while (size > 0 || (size < 0 && (errno == EINTR || errno == EAGAIN)));
}

static void hand_over(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	const bool has_ended = poll(&input, 1, 0) > 0 && input.revents == POLLHUP;

	if ((has_ended && !unwritten.length) || fork())
		return;
	signal(SIGINT, SIG_IGN); /* the writer may have more to say about its own interruption */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGTERM, SIG_DFL);
	copy_the_rest();
	_exit(EXIT_DONE);
}

void tee_guard_input(void)
{
	struct stat status;

	if (!fstat(STDIN_FILENO, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
		atexit(hand_over);
}

bool tee_write(struct probe *probe, struct text bytes)
{
	struct pollfd output = { .fd = STDOUT_FILENO, .events = POLLOUT };

	for (unwritten = bytes; unwritten.length && !error;) {
		if (poll(&output, 1, 0) <= 0 && !probe_wait(probe, PROBE_FOREVER, &output, 1))
			return false;
		write_some(PIPE_BUF); /* more could block */
	}
	unwritten.length = 0;
	return true;
}

bool tee_has_failed(void)
{
	return error && error != EPIPE;
}
