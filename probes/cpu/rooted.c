#include "probes/cpu/rooted.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Finds the file without opening it, which could block on a FIFO or disturb a device. */
static int locate(pid_t pid, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	char root_path[32];

	if (!pid)
		return open(path, O_PATH | O_CLOEXEC);
	snprintf(root_path, sizeof(root_path), "/proc/%d/root", pid);

	const int root = open(root_path, O_PATH | O_CLOEXEC);

	if (root < 0)
		return -1;

	int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));

	if (fd < 0 && errno == ENOSYS) /* before Linux 5.6 */
		fd = openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC | O_NOFOLLOW);
	close(root);
	return fd;
}

int rooted_open(pid_t pid, const char *path, struct stat *status)
{
	const int located = locate(pid, path);
	char own_path[32];
	int fd = -1;

	if (located < 0)
		return -1;
	snprintf(own_path, sizeof(own_path), "/proc/self/fd/%d", located);
	if (!fstat(located, status) && S_ISREG(status->st_mode))
		fd = open(own_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(located);
	return fd;
}
