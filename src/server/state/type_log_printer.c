#include "server/state/type_log_printer.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

/* A pipe that polls as writable takes PIPE_BUF bytes, but a terminal may take only one. It is opened afresh,
 * because O_NONBLOCK on standard output itself would reach the shell that shares it. */
void type_log_printer_open(struct type_log_printer *printer)
{
	const int fd = isatty(STDOUT_FILENO)
	                       ? open("/proc/self/fd/1", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
	                       : -1;

	*printer = (struct type_log_printer){ .fd = fd < 0 ? STDOUT_FILENO : fd };
}

void type_log_printer_close(struct type_log_printer *printer)
{
	if (printer->fd != STDOUT_FILENO)
		close(printer->fd);
}

static bool has_lines(struct type_log_printer *printer, struct server_state *state)
{
	if (printer->n_written == printer->length) {
		server_state_lock(state);
		printer->length = type_log_take(state->type_log, printer->lines, sizeof(printer->lines));
		server_state_unlock(state);
		printer->n_written = 0;
	}
	return printer->length > 0;
}

void type_log_printer_catch_up(struct type_log_printer *printer, struct server_state *state)
{
	struct pollfd output = { printer->fd, POLLOUT, 0 };

	while (has_lines(printer, state) && poll(&output, 1, 0) > 0) {
		const ssize_t size = write(printer->fd, printer->lines + printer->n_written,
		                           printer->length - printer->n_written);

		if (size <= 0)
			break;
		printer->n_written += (size_t)size;
	}
}
