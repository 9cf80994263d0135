/* earshot-log: events from the lines of a log. */
#include "base/libc_compat.h"
#include "probes/log/job.h"
#include "probes/log/tee.h"

enum { MATCH, DURATION, TEE, FROM_START, REPLAY, SPEED, MAX_GAP };

static const struct option_spec specs[] = {
	[MATCH] = { "match", 0, "TYPE=REGEX", "also send TYPE for each line that matches; may be repeated" },
	[DURATION] = { "duration", 0, "FIELD:UNIT",
	               "where a request's duration is, such as took:us or last:us" },
	[TEE] = { "tee", 0, NULL, "copy the input to standard output" },
	[FROM_START] = { "from-start", 0, NULL, "first read what the files already hold" },
	[REPLAY] = { "replay", 0, NULL, "play old logs by their own timestamps, and exit" },
	[SPEED] = { "speed", 0, "X", "replay that many times as fast (1)" },
	[MAX_GAP] = { "max-gap", 0, "S", "cut a replay's silences to that many seconds (10)" },
};

static const char *const standard_input[] = { "-" };
static struct job job = { .paths = standard_input, .n_paths = 1, .speed = 1, .gap_max_s = 10 };
static bool replays;
static const char *replay_option;

static void take_option(const struct options *options, int index)
{
	struct problem problem;

	if (index == MATCH && matches_add(&job.matches, options->value, &problem))
		options_refuse(options, "--match: %s", problem.text);
	if (index == DURATION && duration_add_rule(&job.durations, options->value, &problem))
		options_refuse(options, "--duration: %s", problem.text);
	if (index == SPEED)
		job.speed = options_number(options, 0.001, 1e6);
	if (index == MAX_GAP)
		job.gap_max_s = options_number(options, 0.001, 1e6);
	if (index == SPEED || index == MAX_GAP)
		replay_option = options->spec->name;
	job.tees |= index == TEE;
	job.is_from_start |= index == FROM_START;
	replays |= index == REPLAY;
}

static void take_operands(const struct options *options)
{
	size_t n_standard = 0;

	if (replay_option && !replays)
		options_refuse(options, "--%s needs --replay", replay_option);
	if (options->n_operands) {
		job.paths = (const char *const *)options->operands;
		job.n_paths = (size_t)options->n_operands;
	}
	for (size_t i = 0; i < job.n_paths; i++) {
		if (!*job.paths[i])
			options_refuse(options, "a file's name is empty");
		n_standard += !strcmp(job.paths[i], "-");
	}
	if (n_standard > 1)
		options_refuse(options, "standard input can be read only once");
	if (job.tees && n_standard && !replays)
		tee_guard_input();
}

static const char *program(void)
{
	return job.n_paths == 1 && strcmp(job.paths[0], "-") != 0 ? basename(job.paths[0]) : NULL;
}

static int run(struct probe *probe)
{
	if (job.tees && !probe_server(probe)) {
		report("--tee and --server - cannot share standard output");
		return EXIT_USAGE;
	}

	const int status = replays ? replay_run(probe, &job) : follow_run(probe, &job);

	matches_clear(&job.matches);
	return tee_has_failed() ? EXIT_FAILED : status;
}

const struct probe_kind probe_kind = {
	.usage = { .name = "earshot-log",
	           .synopsis = "[OPTION]... [FILE]...",
	           .about = "Send an event for each line of a log, by its level or its HTTP status.",
	           .options = specs,
	           .n_options = COUNT_OF(specs),
	           .epilogue =
	                   "Files are followed from their end, across rotation. With none, or -, it reads\n"
	                   "standard input to its end. A number that REGEX captures sets the quality,\n"
	                   "and a group (?<detail>...) says what the event was about.\n" },
	.take_option = take_option,
	.take_operands = take_operands,
	.program = program,
	.run = run,
};
