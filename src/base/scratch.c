#include "base/scratch.h"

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

int scratch_fail(const char *task, int error, struct problem *problem)
{
	if (error == -ENOMEM)
		return problem_set(problem, error, "no memory to %s", task);
	return problem_set(problem, error, "cannot %s in %s: %s; set TMPDIR to another place", task,
	                   directory(), strerror(-error));
}
