#include "probes/preload/descriptor.h"

#include "probes/preload/hook.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { REMEMBERED_MAX = 65536, IS_SOCKET = 1, GENERATION_STEP = 2 };

/* A cached answer is valid until the generation changes. */
static _Atomic uint32_t generation = GENERATION_STEP;
static _Atomic uint32_t answers[REMEMBERED_MAX];

static bool is_remembered(int fd)
{
	return fd >= 0 && fd < REMEMBERED_MAX;
}

bool descriptor_is_socket(int fd)
{
	const uint32_t now = generation;
	const uint32_t answer = is_remembered(fd) ? answers[fd] : 0;

	if (answer / GENERATION_STEP == now / GENERATION_STEP)
		return answer & IS_SOCKET;

	const int saved_errno = errno;
	struct stat status;
	const bool is_open = !fstat(fd, &status);
	const bool is_socket = is_open && S_ISSOCK(status.st_mode);

	if (is_open && is_remembered(fd))
		answers[fd] = now | is_socket;
	errno = saved_errno;
	return is_socket;
}

int descriptor_forget(int fd)
{
	if (is_remembered(fd) && answers[fd])
		answers[fd] = 0;
	return fd;
}

void descriptor_forget_all(void)
{
	generation += GENERATION_STEP;
}

HOOK(int, close, int fd)
{
	const int result = NEXT(close)(fd);

	descriptor_forget(fd);
	return result;
}

HOOK(int, fclose, FILE *stream)
{
	const int saved_errno = errno;
	const int fd = fileno_unlocked(stream);

	errno = saved_errno;

	const int result = NEXT(fclose)(stream);

	descriptor_forget(fd);
	return result;
}

HOOK(int, close_range, unsigned first, unsigned last, int flags)
{
	const int result = NEXT(close_range)(first, last, flags);

	descriptor_forget_all();
	return result;
}

HOOK(void, closefrom, int first)
{
	NEXT(closefrom)(first);
	descriptor_forget_all();
}

HOOK(int, dup2, int fd, int copy)
{
	return descriptor_forget(NEXT(dup2)(fd, copy));
}

HOOK(int, dup3, int fd, int copy, int flags)
{
	return descriptor_forget(NEXT(dup3)(fd, copy, flags));
}
