#include "base/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *directory(void)
{
	const char *named = getenv("TMPDIR");

	return named && *named ? named : "/tmp";
}

int scratch_open(void)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/earshot-XXXXXX", directory());

	const int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0 && !unlink(path))
		return fd;

	const int error = -errno;

	if (fd >= 0)
		close(fd);
	return error;
}

int scratch_make_directory(char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/earshot-XXXXXX", directory());
	return mkdtemp(path) ? 0 : -errno;
}

void scratch_remove_directory(const char *path)
{
	DIR *files = opendir(path);

	if (!files)
		return;
	for (const struct dirent *file; (file = readdir(files));)
		unlinkat(dirfd(files), file->d_name, 0);
	closedir(files);
	rmdir(path);
}

int scratch_fail(const char *task, int error, struct problem *problem)
{
	if (error == -ENOMEM)
		return problem_set(problem, error, "no memory to %s", task);
	return problem_set(problem, error, "cannot %s in %s: %s; set TMPDIR to another place", task,
	                   directory(), strerror(-error));
}
