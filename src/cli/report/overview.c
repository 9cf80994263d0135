#include "cli/report/overview.h"

#include "base/progress.h"
#include "base/random.h"

#include <errno.h>
#include <stdlib.h>

#define ASKING_INTERVAL_NS (5 * NS_PER_S)
/* An asking costs by the cog. This still sees each moment once it has settled. */
#define CROWDED_INTERVAL_NS (20 * NS_PER_S)
/* A younger surprise is left for the next asking, when its figures have settled. */
#define SETTLED_NS (5 * NS_PER_S)
/* Two askings may place one change this far apart. */
#define SAME_MOMENT_NS (3 * NS_PER_S)
#define MEMORY_NS (HISTORY_BINS * BIN_NS)

enum { WAYS = 8, CROWD_COGS = 256, EVENTS_PER_PROGRESS = 4096 };

struct reading {
	struct overview *overview;
	struct cogs *cogs;
	struct insight *insight;
	struct excerpt_range range;
	int64_t asking_ns, latest_ns;     /* on the excerpt's clock */
	const struct gap *gap, *gaps_end; /* those still to come */
	unsigned n_read;
};

uint64_t overview_hash(struct text type, struct text source)
{
	return random_hash(random_hash(0, source.bytes, source.length), type.bytes, type.length);
}

/* With no room a newcomer inherits the least count, so a busy cog gets in however late it comes. */
static void count(struct overview *overview, const struct events *events)
{
	const uint64_t hash = overview_hash(events->type, events->source);
	struct cog_count *set = &overview->cog[hash % (OVERVIEW_COGS_MAX / WAYS) * WAYS];
	struct cog_count *least = set;

	for (struct cog_count *cog_count = set; cog_count < set + WAYS; cog_count++) {
		if (cog_count->count > 0 && cog_count->hash == hash) {
			cog_count->count += (double)events->count;
			return;
		}
		if (cog_count->count < least->count)
			least = cog_count;
	}
	if (least->count > 0)
		overview->has_more_cogs = true;
	else
		overview->n_cogs++;
	least->hash = hash;
	least->count += (double)events->count;
	kept_text_set(&least->type, events->type);
	kept_text_set(&least->source, events->source);
}

static bool is_repeat(const struct surprise *old, const struct surprise *found)
{
	return old->change == found->change && llabs(old->ns - found->ns) <= SAME_MOMENT_NS &&
	       text_equal(kept_text(&old->source), kept_text(&found->source)) &&
	       (text_equal(kept_text(&old->type), kept_text(&found->type)) ||
	        (old->is_of_source && found->is_of_source));
}

static void note_surprise(struct overview *overview, const struct surprise *found)
{
	struct surprise *least = overview->surprise;

	for (struct surprise *old = least; old < overview->surprise + overview->n_surprises; old++) {
		if (is_repeat(old, found))
			return;
		if (old->weight < least->weight)
			least = old;
	}
	if (overview->n_surprises < OVERVIEW_SURPRISES_MAX) {
		overview->surprise[overview->n_surprises++] = *found;
		return;
	}
	overview->has_more_surprises = true;
	if (found->weight > least->weight)
		*least = *found;
}

static void ask(struct reading *reading, int64_t now_ns, int64_t settled_ns)
{
	const struct excerpt_range *range = &reading->range;
	const int64_t shift_ns = range->lead_ns - range->from_ns;
	struct surprises found = { 0 };

	for (; reading->gap < reading->gaps_end && reading->gap->from_ns + shift_ns < now_ns; reading->gap++)
		blind_spots_note_gap(
			insight_blind_spots(reading->insight),
			(struct gap){ reading->gap->from_ns + shift_ns, reading->gap->to_ns + shift_ns });
	for (size_t i = 0; i < insight_length(reading->insight); i++)
		surprises_examine(&found, reading->insight, insight_at(reading->insight, i), now_ns);
	if (found.length == SURPRISES_MAX)
		reading->overview->has_more_surprises = true;
	for (struct surprise *surprise = found.surprise; surprise < found.surprise + found.length;
	     surprise++) {
		/* A cog that was odd before the excerpt, and still is, belongs in it. */
		if (surprise->n_peers && surprise->odd_until_ns > range->lead_ns)
			surprise->ns = MAX(surprise->ns, range->lead_ns);
		if (surprise->ns < range->lead_ns || now_ns - surprise->ns < settled_ns)
			continue;
		surprise->ns += range->from_ns - range->lead_ns;
		note_surprise(reading->overview, surprise);
	}
}

static void show_progress(const struct reading *reading, int64_t ns)
{
	const struct excerpt_range *range = &reading->range;

	progress_show("surveying", (double)ns / (double)(range->lead_ns + range->to_ns - range->from_ns));
}

static void ask_until(struct reading *reading, int64_t ns)
{
	while (reading->asking_ns <= ns) {
		ask(reading, reading->asking_ns, SETTLED_NS);
		show_progress(reading, reading->asking_ns);
		/* A long silence has nothing more to tell. */
		if (reading->asking_ns > reading->latest_ns + MEMORY_NS)
			reading->asking_ns = ns;
		reading->asking_ns += insight_length(reading->insight) > CROWD_COGS ? CROWDED_INTERVAL_NS
		                                                                    : ASKING_INTERVAL_NS;
	}
}

static int take_events(void *context, const struct events *events)
{
	struct reading *reading = context;

	ask_until(reading, events->start_ns);
	reading->latest_ns = MAX(reading->latest_ns, events->start_ns + events->span_ns);

	const struct observation observation =
		cogs_observe(reading->cogs, tick_group_of(events), events->start_ns);

	insight_add(reading->insight, &observation);
	if (events->start_ns + events->span_ns >= reading->range.lead_ns)
		count(reading->overview, events);
	if (++reading->n_read % EVENTS_PER_PROGRESS == 0)
		show_progress(reading, events->start_ns);
	return 0;
}

static int compare_tallies(const void *a, const void *b)
{
	const struct cog_count *first = a;
	const struct cog_count *second = b;

	return (first->count < second->count) - (first->count > second->count);
}

static int compare_surprises(const void *a, const void *b)
{
	const struct surprise *first = a;
	const struct surprise *second = b;

	return (first->weight < second->weight) - (first->weight > second->weight);
}

int overview_read(struct overview *overview, struct score *score, int64_t from_ns, int64_t end_ns,
                  struct problem *problem)
{
	/* At the score's own speed, and with the minute before, which shows what was usual. */
	struct reading reading = {
		.overview = overview,
		.cogs = cogs_new((uint64_t)end_ns),
		.range = { from_ns, end_ns + 1, 1, MIN(from_ns, MEMORY_NS) },
		.asking_ns = ASKING_INTERVAL_NS,
		.gap = score_outline(score)->gap,
		.gaps_end = score_outline(score)->gap + score_outline(score)->n_gaps,
	};
	const int64_t last_ns = reading.range.lead_ns + end_ns - from_ns;

	reading.insight = reading.cogs ? insight_new(reading.cogs, 0, (uint64_t)end_ns) : NULL;
	if (!reading.insight) {
		cogs_free(reading.cogs);
		return problem_set(problem, -ENOMEM, "no memory to look for surprises");
	}

	const int error = excerpt_play(score, &reading.range, take_events, &reading, problem);

	if (!error) {
		ask_until(&reading, last_ns);
		ask(&reading, last_ns, 0);
	}
	progress_clear();
	insight_free(reading.insight);
	qsort(overview->cog, OVERVIEW_COGS_MAX, sizeof(struct cog_count), compare_tallies);
	qsort(overview->surprise, overview->n_surprises, sizeof(struct surprise), compare_surprises);
	cogs_free(reading.cogs);
	return error ? error : score_rewind(score, problem);
}
