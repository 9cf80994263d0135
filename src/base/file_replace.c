#include "base/file_replace.h"

#include "base/clock.h"
#include "base/write_all.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

void file_make_directories(char *path)
{
	for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0777);
		*slash = '/';
	}
}

static int fill(int fd, struct text text, const char *replaced)
{
	struct stat status;

	if (!lstat(replaced, &status) && S_ISREG(status.st_mode))
		fchmod(fd, status.st_mode & 0777);

	const int error = write_all(fd, text.bytes, text.length);

	if (error)
		return error;
	return fsync(fd) ? -errno : 0;
}

int file_replace(const char *path, struct text text)
{
	char draft[PATH_MAX];

	if (snprintf(draft, sizeof(draft), "%s.%d-%lld~", path, (int)getpid(), (long long)clock_now_ns()) >=
	    PATH_MAX)
		return -ENAMETOOLONG;
	file_make_directories(draft);

	const int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0)
		return -errno;

	int error = fill(fd, text, path);

	if (close(fd) && !error)
		error = -errno;
	if (!error && rename(draft, path))
		error = -errno;
	if (error)
		unlink(draft);
	return error;
}
