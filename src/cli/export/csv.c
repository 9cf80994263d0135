/* The events, as earshot-csv(5) describes them. */
#include "base/clock.h"
#include "base/progress.h"
#include "cli/common/input.h"
#include "cli/export/formats.h"
#include "score/csv/cell_escape.h"
#include "score/csv/figure.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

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

int export_csv(struct selection *selection, struct problem *problem)
{
	const struct excerpt_range *range = selection->range;
	const int64_t last_ns = MIN(range->to_ns, score_outline(selection->score)->last_ns);
	double length_ns = isatty(STDOUT_FILENO) ? 0 : input_output_seconds(range, last_ns) * NS_PER_S;

	puts("time,type,quality,source,count,span,peak,note,unit,detail");

	const int error = excerpt_play(selection->score, range, print_row, &length_ns, problem);

	progress_clear();
	return error;
}
