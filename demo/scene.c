#include "demo/scene.h"

#include "base/clock.h"
#include "base/options.h"
#include "base/report.h"

#include <earshot.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Written by the main thread. */
static _Atomic double act_start, act_seconds = 1;

double scene_now(void)
{
	return (double)clock_now_ns() / NS_PER_S;
}

void scene_sleep_until(double seconds)
{
	clock_sleep_until((int64_t)(seconds * NS_PER_S));
}

void scene_wait_for_input(int fd, double until_seconds)
{
	const int64_t left_ns = (int64_t)(until_seconds * NS_PER_S) - clock_now_ns();
	const struct timespec left = clock_timespec_of(MAX(left_ns, 0));

	ppoll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, &left, NULL);
}

pthread_t scene_start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, run, argument);
	if (errno)
		scene_fail("start a thread");
	return thread;
}

uint64_t scene_ns_since(double time)
{
	return (uint64_t)((scene_now() - time) * 1e9);
}

double scene_progress(void)
{
	const double progress = (scene_now() - act_start) / act_seconds;

	return CLAMP(progress, 0, 1);
}

void scene_fail(const char *what)
{
	exit(report_failure("cannot %s: %s", what, strerror(errno)));
}

int scene_open_scratch_file(void)
{
	const char *variable = getenv("TMPDIR");
	const char *directory = variable && *variable ? variable : P_tmpdir;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/earshot-demo-XXXXXX", directory);

	const int fd = mkstemp(path);

	if (fd < 0)
		exit(report_failure("cannot make a file in %s: %s", directory, strerror(errno)));
	unlink(path);
	return fd;
}

static double full_length(void)
{
	double seconds = 0;

	for (size_t i = 0; i < scene.n_acts; i++)
		seconds += scene.acts[i].seconds;
	return seconds;
}

static double read_length(int argc, char **argv)
{
	static const struct option_spec specs[] = { { "seconds", 0, "S", "fit the scene into S seconds" } };
	const struct usage usage = {
		.name = program_invocation_short_name,
		.synopsis = "[--seconds S]",
		.about = "A scene of \"earshot demo\". It sends its events to $EARSHOT_SERVER.",
		.options = specs,
		.n_options = COUNT_OF(specs),
	};
	struct options options;
	double seconds = full_length();

	options_init(&options, &usage, argc, argv);
	while (options_next(&options) != OPTIONS_END)
		seconds = options_number(&options, SCENE_SECONDS_MIN, SCENE_SECONDS_MAX);
	options_limit_operands(&options, 0);
	return seconds;
}

/* A scene that is interrupted says goodbye, or a server that outlives it would call it lost. */
static void *close_at_signal(void *signals)
{
	int number;

	sigwait(signals, &number);
	earshot_close();
	pthread_sigmask(SIG_UNBLOCK, signals, NULL);
	raise(number);
	return NULL;
}

static void watch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	static sigset_t signals;
	struct sigaction action;

	sigemptyset(&signals);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (!sigaction(numbers[i], NULL, &action) && action.sa_handler == SIG_DFL)
			sigaddset(&signals, numbers[i]);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	pthread_detach(scene_start_thread(close_at_signal, &signals));
}

int main(int argc, char **argv)
{
	const double stretch = read_length(argc, argv) / full_length();
	const int error = earshot_open(NULL, NULL);

	if (error)
		return report_failure("cannot send to the server: %s", strerror(-error));
	watch_signals();
	scene.begin();

	const double start = scene_now();

	for (const struct act *act = scene.acts; act < scene.acts + scene.n_acts; act++) {
		act_start = scene_now();
		act_seconds = act->seconds * stretch;
		printf("%5.1f s  %s\n", act_start - start, act->narration);
		fflush(stdout);
		act->play();
	}
	if (scene.end)
		scene.end();
	earshot_close();
	return report_flush_output(EXIT_DONE);
}
