/* earshot replay: a file of events to a server, at the pace of the clock. */
#include "base/progress.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/common/input.h"
#include "cli/replay/replayer.h"
#include "lib/batcher.h"

#include <errno.h>

/* Without --to, a loop starts again this long after the last event. */
#define BREATH_NS (NS_PER_S / 10)

enum { SERVER = N_INPUT_OPTIONS, LOOP };

static const struct option_spec specs[] = {
	INPUT_OPTION_SPECS,
	[SERVER] = { "server", 0, "ADDR", "send there (default: $EARSHOT_SERVER, then localhost)" },
	[LOOP] = { "loop", 0, NULL, "start again at the end, until interrupted" },
};

static const struct usage usage = {
	.name = "earshot replay",
	.synopsis = "[OPTION]... IN",
	.about = "Send a file of events to a running server, as they happened.",
	.options = specs,
	.n_options = COUNT_OF(specs),
	.epilogue = INPUT_EPILOGUE,
};

struct replay {
	struct excerpt_range range;
	bool loops;
	struct replayer *replayer;
	int64_t round_start_ns, length_ns;
};

static volatile sig_atomic_t is_stopping;

static void note_stop(int signal_number)
{
	(void)signal_number;
	is_stopping = 1;
}

static int send_events(void *context, const struct events *events)
{
	const struct replay *replay = context;
	struct events later = *events;

	progress_show("replaying", (double)events->start_ns / (double)MAX(replay->length_ns, 1));
	later.start_ns += replay->round_start_ns;
	return replayer_add(replay->replayer, &later);
}

static int play(struct replay *replay, struct score *score, struct problem *problem)
{
	const int64_t last_ns = replay->range.to_ns;
	const bool fills_range = replay->loops && input_has_end(&replay->range);
	const double seconds = input_output_seconds(
		&replay->range, fills_range ? last_ns : MIN(last_ns, score_outline(score)->last_ns));
	int error;

	replay->length_ns = (int64_t)CLAMP(seconds * NS_PER_S, 0, 0x1p60);
	for (;;) {
		error = excerpt_play(score, &replay->range, send_events, replay, problem);
		replay->round_start_ns +=
			fills_range ? MAX(replay->length_ns, BATCHER_SPAN_NS) : replay->length_ns + BREATH_NS;
		if (!error)
			error = replayer_wait(replay->replayer,
			                      replay->round_start_ns - (replay->loops ? BATCHER_SPAN_NS : 0));
		if (error || !replay->loops)
			return error;
		error = score_rewind(score, problem);
		if (error)
			return error;
	}
}

static int replay_to(struct replay *replay, const char *path, struct outlet *outlet, struct problem *problem)
{
	struct score *score;
	int error = input_open(&score, path, problem);

	if (error)
		return error;
	error = input_place_range(score, &replay->range, path, problem);
	if (!error)
		error = input_check_range(score, &replay->range, path, problem);
	signal(SIGINT, note_stop);
	signal(SIGTERM, note_stop);
	if (signal(SIGHUP, note_stop) == SIG_IGN)
		signal(SIGHUP, SIG_IGN); /* nohup */
	if (!error) {
		replay->replayer = replayer_new(outlet, &is_stopping);
		error = replay->replayer ? play(replay, score, problem) : -ENOMEM;
	}
	progress_clear();
	replayer_free(replay->replayer);
	score_close(score);
	if (error == -ENOMEM)
		return problem_set(problem, error, "out of memory");
	if (outlet->error)
		return problem_set(problem, outlet->error, "cannot send: %s", strerror(-outlet->error));
	return error == -EINTR ? 0 : error;
}

int replay_main(int argc, char **argv)
{
	static struct outlet outlet;
	struct replay replay = { .range = INPUT_WHOLE };
	const char *server = NULL;
	struct endpoint endpoint;
	struct options options;
	struct problem problem;

	options_init(&options, &usage, argc, argv);
	for (int option; (option = options_next(&options)) != OPTIONS_END;) {
		if (option == SERVER)
			server = options.value;
		else if (option == LOOP)
			replay.loops = true;
		else
			input_take_option(&replay.range, &options, option);
	}
	options_limit_operands(&options, 1);
	input_check(&replay.range, &options);

	int error = outlet_find_server(&endpoint, outlet_choose_server(server), &problem);

	if (error == -EINVAL)
		options_refuse(&options, "%s: %s", server ? "--server" : "EARSHOT_SERVER", problem.text);
	if (error)
		return report_failure("%s", problem.text);
	if (endpoint_is_loopback(&endpoint) && endpoint_is_vacant(&endpoint))
		report("nothing listens at %s yet: start \"earshot serve\" there",
		       outlet_choose_server(server));
	error = outlet_open_udp(&outlet, &endpoint);
	if (error)
		return report_failure("cannot open a socket: %s", strerror(-error));
	error = replay_to(&replay, options.operands[0], &outlet, &problem);
	outlet_close(&outlet);
	return error ? report_failure("%s", problem.text) : EXIT_DONE;
}
