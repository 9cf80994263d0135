#include "probes/log/input.h"

#include "base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { PIPE_SIZE = 1024 * 1024 };

struct input *input_open(const char *path)
{
	struct input *input = calloc(1, sizeof(*input));

	if (!input)
		return NULL;
	input->fd = strcmp(path, "-") ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
	                              : dup(STDIN_FILENO);

	const int error = input->fd < 0 || fstat(input->fd, &input->status) ? errno
	                  : S_ISDIR(input->status.st_mode)                  ? EISDIR
	                                                                    : 0;

	if (error) {
		input_close(input);
		errno = error;
		return NULL;
	}
	if (S_ISFIFO(input->status.st_mode))
		fcntl(input->fd, F_SETPIPE_SZ, PIPE_SIZE); /* so that a burst need not wait for us */
	input->path = path;
	return input;
}

void input_close(struct input *input)
{
	if (input && input->fd >= 0)
		close(input->fd);
	free(input);
}

void input_skip_to_end(struct input *input)
{
	const off_t start = MAX(input->status.st_size - INPUT_TAIL_SIZE, 0);
	const ssize_t size = pread(input->fd, input->tail, (size_t)(input->status.st_size - start), start);

	input->tail_length = (size_t)MAX(size, 0);
	input->offset = start + (off_t)input->tail_length;
	input->lines.skips_line = size > 0 && input->tail[size - 1] != '\n';
}

int input_read_file(struct input *input, struct text *bytes, bool *is_truncated)
{
	static char buffer[INPUT_TAIL_SIZE + INPUT_READ_SIZE];
	const size_t known = input->tail_length;
	const ssize_t size = pread(input->fd, buffer, known + INPUT_READ_SIZE, input->offset - (off_t)known);

	*bytes = (struct text){ buffer + known, 0 };
	*is_truncated = size >= 0 && ((size_t)size < known || memcmp(buffer, input->tail, known) != 0);
	if (size < 0)
		return -errno;
	if (*is_truncated) {
		/* A writer that does not append carries on where it was, and leaves a hole. */
		const off_t data = lseek(input->fd, 0, SEEK_DATA);

		input->offset = MAX(data, 0);
		input->tail_length = 0;
		return 0;
	}
	bytes->length = (size_t)size - known;
	input->offset += (off_t)bytes->length;
	input->tail_length = MIN((size_t)size, INPUT_TAIL_SIZE);
	memcpy(input->tail, buffer + ((size_t)size - input->tail_length), input->tail_length);
	return 0;
}
