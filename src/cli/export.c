/* earshot export: a recording as CSV. */
#include "base/clock.h"
#include "base/progress.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/common/input.h"
#include "score/csv/cell_escape.h"
#include "score/csv/figure.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

static const struct option_spec specs[] = { INPUT_OPTION_SPECS };

static const struct usage usage = {
	.name = "earshot export",
	.synopsis = "[OPTION]... IN",
	.about = "Print a recording's events as CSV.",
	.options = specs,
	.n_options = COUNT_OF(specs),
	.epilogue = INPUT_EPILOGUE,
};

static void print_seconds(int64_t ns)
{
	printf("%" PRId64 ".%09" PRId64, ns / NS_PER_S, ns % NS_PER_S);
}

/* Nine digits give a float back exactly. length_ns is 0 for no progress. */
static int print_row(void *length_ns, const struct events *events)
{
	print_seconds(events->start_ns);
	putchar(',');
	cell_write(events->type, stdout);
	printf(",%.9g,", events->mean);
	cell_write(events->source, stdout);
	if (events->count == 1 && !events->span_ns && events->peak == events->mean) {
		fputs(",,,,", stdout);
	} else {
		printf(",%" PRIu64 ",", events->count);
		print_seconds(events->span_ns);
		printf(",%.9g,", events->peak);
	}
	cell_write(events->note, stdout);
	printf(",%s,", figure_unit_name(events->unit));
	cell_write(events->detail, stdout);
	putchar('\n');
	if (*(double *)length_ns > 0)
		progress_show("exporting", (double)events->start_ns / *(double *)length_ns);
	return ferror(stdout) ? -EPIPE : 0;
}

int export_main(int argc, char **argv)
{
	struct excerpt_range range = INPUT_WHOLE;
	struct options options;
	struct problem problem;
	struct score *score;

	options_init(&options, &usage, argc, argv);
	for (int option; (option = options_next(&options)) != OPTIONS_END;)
		input_take_option(&range, &options, option);
	options_limit_operands(&options, 1);
	input_check(&range, &options);
	if (input_open(&score, options.operands[0], &problem))
		return report_failure("%s", problem.text);
	if (input_place_range(score, &range, options.operands[0], &problem)) {
		score_close(score);
		return report_failure("%s", problem.text);
	}

	const int64_t last_ns = MIN(range.to_ns, score_outline(score)->last_ns);
	double length_ns = isatty(STDOUT_FILENO) ? 0 : input_output_seconds(&range, last_ns) * NS_PER_S;

	puts("time,type,quality,source,count,span,peak,note,unit,detail");

	const int error = excerpt_play(score, &range, print_row, &length_ns, &problem);

	progress_clear();
	score_close(score);
	/* main() reports output that was lost. */
	return error && !ferror(stdout) ? report_failure("%s", problem.text) : EXIT_DONE;
}
