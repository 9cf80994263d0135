/* fs.open. The names that end in _2 are what _FORTIFY_SOURCE turns the plain ones into. */
#include "base/clock.h"
#include "probes/preload/descriptor.h"
#include "probes/preload/subject.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

/* After some errors the kernel has not read the path, so it may not be readable. */
static void put_open(int64_t began_ns, const char *path, bool has_failed)
{
	const bool is_readable = !has_failed || (errno != EFAULT && errno != EINVAL &&
	                                         errno != ENAMETOOLONG && errno != ENOMEM);

	if (event_buffer_wants(FS_OPEN))
		event_buffer_put_call(FS_OPEN, began_ns, subject_of_path, is_readable ? path : "");
}

static int opened(int fd, int64_t began_ns, const char *path)
{
	put_open(began_ns, path, fd < 0);
	return descriptor_forget(fd);
}

static void *opened_stream(void *stream, int64_t began_ns, const char *path)
{
	put_open(began_ns, path, !stream);
	return stream;
}

static mode_t mode_in(va_list rest, int flags)
{
	return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

#define OPENING(type, report, name, arguments, ...)                                                          \
	HOOK(type, name, __VA_ARGS__)                                                                        \
	{                                                                                                    \
		const int64_t began_ns = clock_now_ns();                                                     \
		return report(NEXT(name) arguments, began_ns, path);                                         \
	}

#define OPENING_WITH_MODE(name, arguments, ...)                                                              \
	HOOK(int, name, __VA_ARGS__, ...)                                                                    \
	{                                                                                                    \
		va_list rest;                                                                                \
		va_start(rest, flags);                                                                       \
		const mode_t mode = mode_in(rest, flags);                                                    \
		va_end(rest);                                                                                \
		const int64_t began_ns = clock_now_ns();                                                     \
		return opened(NEXT(name) arguments, began_ns, path);                                         \
	}

/* clang-format off */
#define OPENINGS(bits) \
	OPENING_WITH_MODE(open##bits, (path, flags, mode), const char *path, int flags) \
	OPENING_WITH_MODE(openat##bits, (at, path, flags, mode), int at, const char *path, int flags) \
	OPENING(int, opened, __open##bits##_2, (path, flags), const char *path, int flags) \
	OPENING(int, opened, __openat##bits##_2, (at, path, flags), int at, const char *path, int flags) \
	OPENING(int, opened, creat##bits, (path, mode), const char *path, mode_t mode) \
	OPENING(FILE *, opened_stream, fopen##bits, (path, mode), const char *path, const char *mode)
OPENINGS()
OPENINGS(64)
OPENING(DIR *, opened_stream, opendir, (path), const char *path)
/* clang-format on */
