/* earshot export: a recording's events or stacks, for other tools. */
#include "base/report.h"
#include "cli/commands.h"
#include "cli/common/input.h"
#include "cli/common/score_render.h"
#include "cli/export/formats.h"

#include <errno.h>
#include <unistd.h>

enum { FORMAT = N_INPUT_OPTIONS, STATES, PRESET, MAP };

static const struct option_spec specs[] = {
	INPUT_OPTION_SPECS,
	[FORMAT] = { "format", 0, "FORMAT", "csv (the default), folded, midi, pprof or trace" },
	[STATES] = { "states", 0, "LIST",
	             "which stacks: busy, waiting, idle, all... (default: busy,waiting)" },
	[PRESET] = { "preset", 0, "NAME|FILE",
	             "the rules, key and tempo for MIDI (default: the recording's)" },
	[MAP] = { "map", 0, "PATTERN=EFFECT", "add a rule for MIDI; may be repeated" },
};

static const struct usage usage = {
	.name = "earshot export",
	.synopsis = "[OPTION]... IN",
	.about = "Print a recording's events as CSV or MIDI, or its stacks for a profile viewer.",
	.options = specs,
	.n_options = COUNT_OF(specs),
	.epilogue = INPUT_EPILOGUE,
};

static const struct format {
	const char *name;
	int (*write)(struct selection *selection, struct problem *problem);
	bool has_events, has_stacks, is_binary, has_preset;
} formats[] = {
	{ "csv", export_csv, .has_events = true },
	{ "folded", export_folded, .has_stacks = true },
	{ "midi", export_midi, .has_events = true, .is_binary = true, .has_preset = true },
	{ "pprof", export_pprof, .has_stacks = true, .is_binary = true },
	{ "trace", export_trace, .has_events = true, .has_stacks = true },
};

static const struct format *read_format(const struct options *options)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (!strcmp(options->value, formats[i].name))
			return &formats[i];
	options_refuse(options, "--format takes csv, folded, midi, pprof or trace, not \"%s\"",
	               options->value);
}

static unsigned read_states(const struct options *options)
{
	const unsigned states = selection_parse_states(options->value);

	if (!states)
		options_refuse(
			options,
			"--states takes a list of busy, waiting, idle, all, ready, network, lock, disk, "
			"child and sleep, not \"%s\"",
			options->value);
	return states;
}

static int write_selection(const struct format *format, struct selection *selection, const char *path,
                           struct problem *problem)
{
	if (!format->has_events && !score_outline(selection->score)->stacks.has_stacks)
		return problem_set(problem, -EINVAL, "%s has no stacks; \"earshot run --record\" keeps them",
		                   input_name(path));

	const int error = format->write(selection, problem);

	if (!error && !format->has_events && !selection->n_given)
		report("%s has no stacks of those states in that range of time", input_name(path));
	return error;
}

int export_main(int argc, char **argv)
{
	const struct format *format = &formats[0];
	struct excerpt_range range = INPUT_WHOLE;
	struct preset_options mix = { 0 };
	struct score_render mixes = { 0 };
	struct selection selection = { .mixes = &mixes, .range = &range };
	struct options options;
	struct problem problem;

	options_init(&options, &usage, argc, argv);
	for (int option; (option = options_next(&options)) != OPTIONS_END;) {
		if (option == FORMAT)
			format = read_format(&options);
		else if (option == STATES)
			selection.states = read_states(&options);
		else if (option == PRESET)
			mix.name = options.value;
		else if (option == MAP)
			preset_options_add_map(&mix, &options);
		else
			input_take_option(&range, &options, option);
	}
	options_limit_operands(&options, 1);
	input_check(&range, &options);
	if (format->has_stacks && range.speed != 1)
		options_refuse(&options, "--speed goes only with --format csv or midi");
	if (!format->has_preset && (mix.name || mix.n_maps))
		options_refuse(&options, "--preset and --map go only with --format midi");
	if (!format->has_stacks && selection.states)
		options_refuse(&options, "--states needs --format folded, pprof or trace");
	if (format->is_binary && isatty(STDOUT_FILENO))
		options_refuse(&options, "%s is binary; send it to a file with >FILE", format->name);
	if (!selection.states)
		selection.states = STATES_BUSY | STATES_WAITING;

	const char *path = options.operands[0];
	int error = format->has_preset ? score_render_load(&mixes, &mix, &problem) : 0;

	if (!error)
		error = input_open(&selection.score, path, &problem);
	if (!error)
		error = input_place_range(selection.score, &range, path, &problem);
	if (!error)
		error = write_selection(format, &selection, path, &problem);
	score_render_end(&mixes);
	score_close(selection.score);
	/* main() reports output that was lost. */
	return error && !ferror(stdout) ? report_failure("%s", problem.text) : EXIT_DONE;
}
