/* What glibc has and musl lacks. */
#pragma once

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef W_EXITCODE
#define W_EXITCODE(status, signal_number) ((status) << 8 | (signal_number))
#endif

#ifndef __GLIBC__
#include <dirent.h>
#include <stdlib.h>

/* Unlike POSIX's, GNU's never writes to the path. */
static inline char *compat_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return (char *)(slash ? slash + 1 : path);
}
#define basename compat_basename

/* Not by counting up to the limit, which is a billion in some containers. */
static inline void compat_closefrom(int first)
{
	DIR *directory = opendir("/proc/self/fd");

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		const int fd = (int)strtol(entry->d_name, NULL, 10);

		if (*entry->d_name != '.' && fd >= first && fd != dirfd(directory))
			close(fd);
	}
	closedir(directory);
}
#define closefrom compat_closefrom
#endif
