/* Calls that are made without our thread. The kernel refuses some namespaces to a process with threads. And
 * glibc changes ids in every thread, and aborts if they disagree, as they do when only one kept its
 * capabilities. The new thread then has the namespaces and privileges of the caller. */
#include "probes/preload/descriptor.h"
#include "probes/preload/hook.h"
#include "probes/preload/sender.h"

#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/types.h>

#define SINGLE_THREADED(name, arguments, ...)                                                                \
	HOOK(int, name, __VA_ARGS__)                                                                         \
	{                                                                                                    \
		sender_pause();                                                                              \
		const int result = NEXT(name) arguments;                                                     \
		sender_resume();                                                                             \
		return result;                                                                               \
	}

/* clang-format off */
SINGLE_THREADED(unshare, (flags), int flags)
SINGLE_THREADED(setns, (fd, type), int fd, int type)
SINGLE_THREADED(capset, (header, data), void *header, const void *data)
SINGLE_THREADED(setgroups, (n, groups), size_t n, const gid_t *groups)
SINGLE_THREADED(initgroups, (user, group), const char *user, gid_t group)

#define SETTING(id) \
	SINGLE_THREADED(set##id, (all), id##_t all) \
	SINGLE_THREADED(sete##id, (effective), id##_t effective) \
	SINGLE_THREADED(setre##id, (real, effective), id##_t real, id##_t effective) \
	SINGLE_THREADED(setres##id, (real, effective, saved), id##_t real, id##_t effective, id##_t saved)
SETTING(uid)
SETTING(gid)
/* clang-format on */

/* Like glibc's, it passes on six arguments however many there were. */
HOOK(long, syscall, long number, ...)
{
	const bool needs_one_thread = number == SYS_unshare || number == SYS_setns || number == SYS_capset;
	long words[6];
	va_list rest;

	va_start(rest, number);
	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = va_arg(rest, long);
	va_end(rest);
	if (number == SYS_exit_group || number == SYS_execve || number == SYS_execveat)
		sender_finish();
	if (needs_one_thread)
		sender_pause();

	const long result = NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);

	if (needs_one_thread)
		sender_resume();
	if (number == SYS_close)
		descriptor_forget((int)words[0]);
	return result;
}
