#include "probes/proc/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Each open file holds a page of the kernel's memory. */
enum { KEPT_MAX = 8192, SPARE_FDS = 16 };

static int kept_fd_limit;

void file_raise_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = MIN(limit.rlim_max, KEPT_MAX);
	if (!setrlimit(RLIMIT_NOFILE, &limit))
		kept_fd_limit = (int)limit.rlim_cur - SPARE_FDS;
}

/* A table comes about a page at a time, so only a read of less than half a page is surely the last. */
static int read_text(int fd, char *out, size_t size)
{
	size_t used = 0;
	ssize_t length;

	do {
		length = pread(fd, out + used, size - 1 - used, (off_t)used);
		used += length > 0 ? (size_t)length : 0;
	} while (length >= 2048 && used < size - 1);
	out[used] = '\0';
	return length < 0 ? -errno : 0;
}

int file_read(struct file *file, char *out, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	if (file && file->is_open)
		return read_text(file->fd, out, size);
	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	out[0] = '\0';

	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;

	const int error = read_text(fd, out, size);

	if (file && !error && fd < kept_fd_limit)
		*file = (struct file){ fd, true };
	else
		close(fd);
	return error;
}

void file_close(struct file *file)
{
	if (file->is_open)
		close(file->fd);
	file->is_open = false;
}

void file_numbers(const char *text, uint64_t *numbers, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		text += strspn(text, " \t\n");
		numbers[i] = strtoull(text, NULL, 10);
		text += strcspn(text, " \t\n");
	}
}

uint64_t file_value(const char *text, const char *key)
{
	for (const char *at = text; (at = strstr(at, key)); at++)
		if (at == text || at[-1] == '\n')
			return strtoull(at + strlen(key), NULL, 10);
	return 0;
}
