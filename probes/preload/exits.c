/* The ends of a program that run no exit handlers. Each sends the last events first. */
#include "probes/preload/hook.h"
#include "probes/preload/sender.h"

#include <alloca.h>
#include <stdarg.h>

HOOK(void, _exit, int status)
{
	sender_finish();
	NEXT(_exit)(status);
}

HOOK(void, _Exit, int status)
{
	hooked__exit(status);
}

#define EXECUTING(name, arguments, ...)                                                                      \
	HOOK(int, name, __VA_ARGS__)                                                                         \
	{                                                                                                    \
		sender_finish();                                                                             \
		return NEXT(name) arguments;                                                                 \
	}

/* clang-format off */
EXECUTING(execv, (path, argv), const char *path, char *const *argv)
EXECUTING(execvp, (path, argv), const char *path, char *const *argv)
EXECUTING(execve, (path, argv, envp), const char *path, char *const *argv, char *const *envp)
EXECUTING(execvpe, (path, argv, envp), const char *path, char *const *argv, char *const *envp)
EXECUTING(fexecve, (fd, argv, envp), int fd, char *const *argv, char *const *envp)
EXECUTING(execveat, (at, path, argv, envp, flags),
          int at, const char *path, char *const *argv, char *const *envp, int flags)
/* clang-format on */

enum listing { LISTING_PLAIN, LISTING_SEARCHED, LISTING_WITH_ENVIRONMENT };

/* On the stack, since this may be the child of a vfork(). */
static int execute_list(enum listing listing, const char *path, char *first, va_list rest)
{
	size_t argc = 0;
	va_list counted;

	va_copy(counted, rest);
	for (const char *argument = first; argument; argument = va_arg(counted, char *))
		argc++;
	va_end(counted);

	char **argv = alloca((argc + 1) * sizeof(*argv));

	argv[0] = first;
	for (size_t i = 1; i <= argc; i++)
		argv[i] = va_arg(rest, char *);
	if (listing == LISTING_WITH_ENVIRONMENT)
		return hooked_execve(path, argv, va_arg(rest, char **));
	return listing == LISTING_SEARCHED ? hooked_execvp(path, argv) : hooked_execv(path, argv);
}

#define EXECUTING_LIST(name, listing)                                                                        \
	HOOK(int, name, const char *path, char *first, ...)                                                  \
	{                                                                                                    \
		va_list rest;                                                                                \
		va_start(rest, first);                                                                       \
		const int result = execute_list(listing, path, first, rest);                                 \
		va_end(rest);                                                                                \
		return result;                                                                               \
	}

EXECUTING_LIST(execl, LISTING_PLAIN)
EXECUTING_LIST(execlp, LISTING_SEARCHED)
EXECUTING_LIST(execle, LISTING_WITH_ENVIRONMENT)
