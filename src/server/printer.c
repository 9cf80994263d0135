#include "server/printer.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

/* A pipe that polls as writable takes PIPE_BUF bytes, but a terminal may take only one. It is opened afresh,
 * because O_NONBLOCK on standard output itself would reach the shell that shares it. */
void printer_open(struct printer *printer)
{
	const int fd = isatty(STDOUT_FILENO)
	                       ? open("/proc/self/fd/1", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
	                       : -1;

	*printer = (struct printer){ .fd = fd < 0 ? STDOUT_FILENO : fd };
}

void printer_close(struct printer *printer)
{
	if (printer->fd != STDOUT_FILENO)
		close(printer->fd);
}

static bool has_lines(struct printer *printer, struct desk *desk)
{
	if (printer->n_written == printer->length) {
		desk_lock(desk);
		printer->length = herald_take(desk->herald, printer->lines, sizeof(printer->lines));
		desk_unlock(desk);
		printer->n_written = 0;
	}
	return printer->length > 0;
}

void printer_catch_up(struct printer *printer, struct desk *desk)
{
	struct pollfd output = { printer->fd, POLLOUT, 0 };

	while (has_lines(printer, desk) && poll(&output, 1, 0) > 0) {
		const ssize_t size = write(printer->fd, printer->lines + printer->n_written,
		                           printer->length - printer->n_written);

		if (size <= 0)
			break;
		printer->n_written += (size_t)size;
	}
}
