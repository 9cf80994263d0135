#include "probes/preload/fatal_signals.h"

#include "base/macros.h"
#include "probes/preload/hook.h"
#include "probes/preload/sender.h"

#include <signal.h>
#include <unistd.h>

static const int caught[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM };
static atomic_bool is_catching;

static void finish_and_die(int number);

/* The first process of a PID namespace does not die of these. */
static sighandler_t for_kernel(int number, sighandler_t handler)
{
	for (size_t i = 0; handler == SIG_DFL && is_catching && i < COUNT_OF(caught); i++)
		if (caught[i] == number && getpid() != 1)
			return finish_and_die;
	return handler;
}

static sighandler_t for_program(sighandler_t handler)
{
	return handler == finish_and_die ? SIG_DFL : handler;
}

HOOK(int, sigaction, int number, const struct sigaction *action, struct sigaction *old)
{
	struct sigaction own;

	if (action) {
		own = *action;
		own.sa_handler = for_kernel(number, action->sa_handler);
	}

	const int result = NEXT(sigaction)(number, action ? &own : NULL, old);

	if (!result && old)
		old->sa_handler = for_program(old->sa_handler);
	return result;
}

#define SETTING_HANDLER(name)                                                                                \
	HOOK(sighandler_t, name, int number, sighandler_t handler)                                           \
	{                                                                                                    \
		return for_program(NEXT(name)(number, for_kernel(number, handler)));                         \
	}

SETTING_HANDLER(signal)
SETTING_HANDLER(bsd_signal)
SETTING_HANDLER(sysv_signal)
SETTING_HANDLER(__sysv_signal)
SETTING_HANDLER(sigset)

/* It dies here: on return, a call such as ppoll() would block the signal again. */
static void finish_and_die(int number)
{
	sigset_t only;

	sender_finish();
	NEXT(sigaction)(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	sigemptyset(&only);
	sigaddset(&only, number);
	pthread_sigmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
}

void fatal_signals_catch(void)
{
	is_catching = true;
	for (size_t i = 0; i < COUNT_OF(caught); i++) {
		struct sigaction action;

		if (!NEXT(sigaction)(caught[i], NULL, &action) && action.sa_handler == SIG_DFL)
			hooked_sigaction(caught[i], &action, NULL);
	}
}
