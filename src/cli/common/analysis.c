#include "cli/common/analysis.h"

#include "base/progress.h"
#include "base/seed.h"

#include <errno.h>

enum { EVENTS_PER_PROGRESS = 65536 };

struct reading {
	const struct preset *preset;
	struct cogs *cogs;
	struct insight *insight;
	const struct gap *gap, *gaps_end; /* those still to come */
	struct events goodbye;
	int goodbye_result; /* 1 while one is still to come, then 0 or -errno */
};

static void advance(struct reading *reading, int64_t ns)
{
	for (; reading->gap < reading->gaps_end && reading->gap->from_ns <= ns; reading->gap++) {
		insight_advance(reading->insight, reading->gap->from_ns);
		blind_spots_note_gap(insight_blind_spots(reading->insight), *reading->gap);
	}
	insight_advance(reading->insight, ns);
}

/* Each follows the events that start no later, so that its source is known. */
static void say_goodbyes(struct reading *reading, struct score *score, int64_t ns, struct problem *problem)
{
	while (reading->goodbye_result > 0 && reading->goodbye.start_ns < ns) {
		insight_goodbye(reading->insight, reading->goodbye.source, reading->goodbye.start_ns);
		reading->goodbye_result = score_next_goodbye(score, &reading->goodbye, problem);
	}
}

static int read_events(struct reading *reading, struct score *score, int64_t end_ns, excerpt_output *also,
                       void *context, struct problem *problem)
{
	struct events events;
	int result;

	reading->goodbye_result = score_next_goodbye(score, &reading->goodbye, problem);
	for (unsigned n = 1; (result = score_next(score, &events, problem)) > 0 && events.start_ns <= end_ns;
	     n++) {
		say_goodbyes(reading, score, events.start_ns, problem);
		advance(reading, events.start_ns);
		preset_give_unit(reading->preset, &events);

		const struct observation observation =
			cogs_observe(reading->cogs, tick_group_of(&events), events.start_ns);

		insight_add(reading->insight, &observation);
		result = also ? also(context, &events) : 0;
		if (result)
			break;
		if (n % EVENTS_PER_PROGRESS == 0)
			progress_show("surveying", (double)events.start_ns / (double)end_ns);
	}
	progress_clear();
	say_goodbyes(reading, score, end_ns, problem);
	advance(reading, end_ns);
	return result < 0 ? result : MIN(reading->goodbye_result, 0);
}

int analysis_read(struct analysis *analysis, struct score *score, const struct preset *preset, int64_t end_ns,
                  excerpt_output *also, void *context, struct problem *problem)
{
	const struct score_outline *outline = score_outline(score);
	const uint64_t seed = seed_new();
	struct reading reading = { .preset = preset,
		                   .cogs = cogs_new(seed),
		                   .gap = outline->gap,
		                   .gaps_end = outline->gap + outline->n_gaps };
	int error = 0;

	*analysis = (struct analysis){ 0 };
	reading.insight = reading.cogs ? insight_new(reading.cogs, 0, seed) : NULL;
	if (reading.insight)
		error = read_events(&reading, score, MIN(end_ns, outline->last_ns), also, context, problem);
	if (reading.insight && !error) {
		analysis->changes = insight_changes(reading.insight, INT64_MIN, &analysis->n_changes);
		analysis->blind_spots = *insight_blind_spots(reading.insight);
	}
	if (!error && !analysis->changes)
		error = problem_set(problem, -ENOMEM, "no memory to look for changes");
	insight_free(reading.insight);
	cogs_free(reading.cogs);
	return error;
}
