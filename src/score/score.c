#include "score/score.h"

#include "score/csv.h"
#include "score/sorter.h"

#include <errno.h>
#include <stdlib.h>

struct score {
	struct sorter *sorter;
	int64_t zero_ns;
	struct score_outline outline;
};

static void outline_csv(struct score *score, const struct csv_summary *summary, const char *name)
{
	struct score_outline *outline = &score->outline;

	score->zero_ns = summary->counts_from_first ? summary->earliest_ns : 0;
	outline->has_events = summary->earliest_line > 0;
	outline->last_ns = summary->latest_ns - score->zero_ns;
	snprintf(outline->bounds, sizeof(outline->bounds),
	         "the earliest time is on line %zu, the latest on line %zu", summary->earliest_line,
	         summary->latest_line);
	if (summary->n_clamped)
		problem_set(&outline->warning, 0,
		            "%s:%zu: a quality outside 0 to 1 is taken as 0 or 1 (%zu %s)", name,
		            summary->first_clamped_line, summary->n_clamped,
		            summary->n_clamped == 1 ? "row" : "rows");
}

static int read_csv(struct score *score, int fd, const char *name, struct problem *problem)
{
	struct csv *csv;
	struct events events;
	int result = csv_open(&csv, fd, name, problem);

	if (result)
		return result;
	while ((result = csv_next(csv, &events, problem)) > 0) {
		result = sorter_add(score->sorter, &events, problem);
		if (result)
			break;
	}
	outline_csv(score, csv_summary(csv), name);
	csv_close(csv);
	return result ? result : sorter_finish(score->sorter, problem);
}

int score_open(struct score **out, int fd, const char *name, struct problem *problem)
{
	struct score *score = calloc(1, sizeof(*score));

	if (score)
		score->sorter = sorter_new(SORTER_SIZE);

	const int error = score && score->sorter
	                          ? read_csv(score, fd, name, problem)
	                          : problem_set(problem, -ENOMEM, "no memory to read %s", name);

	if (error)
		score_close(score);
	else
		*out = score;
	return error;
}

void score_close(struct score *score)
{
	if (score)
		sorter_free(score->sorter);
	free(score);
}

const struct score_outline *score_outline(const struct score *score)
{
	return &score->outline;
}

int score_next(struct score *score, struct events *events, struct problem *problem)
{
	const int result = sorter_next(score->sorter, events, problem);

	if (result > 0)
		events->start_ns -= score->zero_ns;
	return result;
}
