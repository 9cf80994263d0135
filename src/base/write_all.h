/* Writing to a file that may take less than it is given. */
#pragma once

#include <errno.h>
#include <unistd.h>

/* Returns 0 or -errno. */
static inline int write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		const ssize_t n_written = write(fd, (const char *)bytes + done, size - done);

		if (n_written < 0)
			return -errno;
		done += (size_t)n_written;
	}
	return 0;
}
