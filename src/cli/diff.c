/* earshot diff: what changed from one run to another. */
#include "base/number.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/common/input.h"
#include "cli/common/preset_options.h"
#include "cli/common/profiling.h"
#include "cli/common/summing.h"
#include "insight/change_text.h"
#include "insight/compare/comparison.h"

#include <errno.h>
#include <stdlib.h>

enum { JSON, FAIL_OVER, ONLY, PRESET, MAP, N_OPTIONS };
enum { BEFORE, AFTER, N_INPUTS };
enum { PATTERNS_MAX = 256, LINES_MAX = 30 };

static const struct option_spec specs[N_OPTIONS] = {
	[JSON] = { "json", 0, NULL, "print one JSON object" },
	[FAIL_OVER] = { "fail-over", 0, "PERCENT",
	                "exit with 1 on a regression past this size, such as 20%" },
	[ONLY] = { "only", 0, "PATTERN", "compare only the cogs that match TYPE[@SOURCE]; may be repeated" },
	[PRESET] = { "preset", 0, "NAME|FILE", "take units for events that have none from its rules" },
	[MAP] = { "map", 0, "PATTERN=EFFECT", "add a rule, such as 'db.*=unit=duration'; may be repeated" },
};

static const struct usage usage = {
	.name = "earshot diff",
	.synopsis = "[OPTION]... BEFORE AFTER",
	.about = "Say what changed from one run to another, the likeliest cause first.",
	.options = specs,
	.n_options = N_OPTIONS,
	.epilogue = "BEFORE and AFTER are recordings, CSV or OTLP/JSON. One may be - for standard input.\n",
};

struct request {
	char **paths;
	bool as_json;
	double percent; /* INFINITY without --fail-over */
	const char *pattern[PATTERNS_MAX];
	struct cog_patterns only;
	struct preset_options preset;
};

static double read_percent(const struct options *options)
{
	struct text text = text_of(options->value);
	double percent;

	text.length -= text_ends(text, "%");
	if (number_parse(text_trim(text), &percent) || percent < 0)
		options_refuse(options, "--fail-over takes a percentage such as 20%%, not \"%s\"",
		               options->value);
	return percent;
}

static void read_request(struct request *request, int argc, char **argv)
{
	struct options options;

	options_init(&options, &usage, argc, argv);
	request->only.pattern = request->pattern;
	for (int option; (option = options_next(&options)) != OPTIONS_END;) {
		if (option == JSON)
			request->as_json = true;
		else if (option == FAIL_OVER)
			request->percent = read_percent(&options);
		else if (option == PRESET)
			request->preset.name = options.value;
		else if (option == MAP)
			preset_options_add_map(&request->preset, &options);
		else if (request->only.length == PATTERNS_MAX)
			options_refuse(&options, "--only can be given at most %d times", PATTERNS_MAX);
		else
			request->pattern[request->only.length++] = options.value;
	}
	options_limit_operands(&options, N_INPUTS);
	if (options.n_operands < N_INPUTS)
		options_refuse(&options, "two inputs are needed, such as before.ear after.ear");
	request->paths = options.operands;
	if (!strcmp(request->paths[BEFORE], "-") && !strcmp(request->paths[AFTER], "-"))
		options_refuse(&options, "only one input can be standard input");
}

static int read_input(struct summary *summary, struct profiles **profiles, const char *path,
                      const struct preset *preset, struct cog_patterns only, struct problem *problem)
{
	struct score *score;
	int error = input_open(&score, path, problem);

	if (error)
		return error;
	if (score_outline(score)->has_events)
		error = summing_read(summary, score, preset, &INPUT_WHOLE, only, problem);
	else
		error = problem_set(problem, -EINVAL, "%s has no events", input_name(path));
	/* A function is no cog, so --only leaves them all out. */
	if (!error)
		error = profiling_read(profiles, score, 0, only.length ? 0 : INT64_MAX, NULL, problem);
	score_close(score);
	if (!error && summary->seconds <= 0)
		return problem_set(problem, -EINVAL, "the events of %s are all at one time",
		                   input_name(path));
	return error;
}

static void print_list(const struct change_list *list)
{
	char sentence[CHANGE_TEXT_SIZE];
	char shown[TEXT_ESCAPED_SIZE(CHANGE_TEXT_SIZE)];

	for (const struct change *change = list->change; change < list->change + MIN(list->length, LINES_MAX);
	     change++) {
		printf("  %s", text_escape(change_text(change, sentence), shown, sizeof(shown)));
		if (change->source.length)
			printf("  (%s)", text_escape(kept_text(&change->source), shown, sizeof(shown)));
		putchar('\n');
		if (change->note.length)
			printf("      %s\n", text_escape(kept_text(&change->note), shown, sizeof(shown)));
	}
	if (list->length > LINES_MAX)
		printf("  and %zu more, which --json lists\n", list->length - LINES_MAX);
}

static void print_text(const struct comparison *comparison, const struct summary *summaries, double percent)
{
	char seconds[N_INPUTS][FIGURE_TEXT_SIZE];

	printf("Compared %s before with %s after%s. %s\n",
	       figure_text_of_seconds(summaries[BEFORE].seconds, seconds[BEFORE]),
	       figure_text_of_seconds(summaries[AFTER].seconds, seconds[AFTER]),
	       summaries[BEFORE].gap_seconds + summaries[AFTER].gap_seconds > 0 ? ", without the gaps" : "",
	       comparison->causes.length || comparison->growths.length
	               ? "What changed:"
	               : "Nothing changed by more than chance.");
	growths_print(&comparison->growths, stdout);
	print_list(&comparison->causes);
	for (size_t i = 0; i < comparison->n_caveats; i++)
		puts(comparison->caveat[i]);
	if (isfinite(percent))
		printf(comparison->regressions.length ? "Worse by more than %g%%:\n"
		                                      : "No regression past %g%%.\n",
		       percent);
	print_list(&comparison->regressions);
}

static int compare(const struct request *request, const struct summary *summaries,
                   struct profiles *const *profiles)
{
	if (!summaries[BEFORE].services && !summaries[AFTER].services)
		return report_failure("cannot compare: --only matches no cog in either input");

	struct comparison *comparison =
		comparison_new(&summaries[BEFORE], &summaries[AFTER], request->percent / 100);
	int status = EXIT_DONE;

	if (!comparison || growths_find(&comparison->growths, profiles[BEFORE], profiles[AFTER])) {
		free(comparison);
		return report_failure("cannot compare: out of memory");
	}
	if (request->as_json)
		comparison_write_json(comparison, stdout);
	else
		print_text(comparison, summaries, request->percent);
	fflush(stdout);

	const size_t n_regressions = comparison->regressions.length;

	if (n_regressions)
		status = report_failure("regression: %zu change%s for the worse by more than %g%%",
		                        n_regressions, n_regressions == 1 ? "" : "s", request->percent);
	free(comparison);
	return status;
}

int diff_main(int argc, char **argv)
{
	struct request request = { .percent = INFINITY };
	struct summary summaries[N_INPUTS] = { 0 };
	struct profiles *profiles[N_INPUTS] = { 0 };
	struct problem problem;
	struct preset *preset;

	read_request(&request, argc, argv);

	int error = preset_options_load(&request.preset, &preset, &problem);

	for (int i = 0; i < N_INPUTS && !error; i++)
		error = read_input(&summaries[i], &profiles[i], request.paths[i], preset, request.only,
		                   &problem);
	preset_free(preset);

	const int status = error ? report_failure("cannot compare: %s", problem.text)
	                         : compare(&request, summaries, profiles);

	for (int i = 0; i < N_INPUTS; i++) {
		summary_release(&summaries[i]);
		profiles_free(profiles[i]);
	}
	return status;
}
