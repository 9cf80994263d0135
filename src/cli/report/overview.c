#include "cli/report/overview.h"

#include "base/random.h"
#include "cli/common/analysis.h"
#include "insight/incidents.h"

#include <errno.h>
#include <stdlib.h>

enum { WAYS = 8 };

struct reading {
	struct overview *overview;
	int64_t from_ns;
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

static int take_events(void *context, const struct events *events)
{
	const struct reading *reading = context;

	if (events->start_ns + events->span_ns >= reading->from_ns)
		count(reading->overview, events);
	return 0;
}

static int compare_counts(const void *a, const void *b)
{
	const struct cog_count *first = a;
	const struct cog_count *second = b;

	return (first->count < second->count) - (first->count > second->count);
}

static void list_causes(struct overview *overview, const struct incidents *incidents, int64_t from_ns)
{
	for (const struct incident *incident = incidents->incident;
	     incident < incidents->incident + incidents->length; incident++) {
		overview->has_more_surprises |=
			incident->n_left_out ||
			overview->n_surprises + incident->n_causes > OVERVIEW_SURPRISES_MAX;
		for (size_t i = 0; i < incident->n_causes && overview->n_surprises < OVERVIEW_SURPRISES_MAX;
		     i++) {
			struct change *cause = &overview->surprise[overview->n_surprises];

			overview->is_first_cause[overview->n_surprises++] = !i || incident->n_routines;
			/* What began before the excerpt, and goes on in it, belongs at its start. */
			*cause = incident->causes[i];
			cause->at_ns = MAX(cause->at_ns, from_ns);
		}
	}
}

int overview_read(struct overview *overview, struct score *score, const struct preset *preset,
                  int64_t from_ns, int64_t end_ns, struct problem *problem)
{
	struct analysis analysis;
	struct incidents incidents;
	int error = analysis_read(&analysis, score, preset, end_ns, take_events,
	                          &(struct reading){ overview, from_ns }, problem);

	if (error)
		return error;
	error = incidents_find(&incidents, analysis.changes, analysis.n_changes, from_ns, end_ns);
	free(analysis.changes);
	if (error)
		return problem_set(problem, error, "no memory to look for incidents");
	list_causes(overview, &incidents, from_ns);
	incidents_free(&incidents);
	qsort(overview->cog, OVERVIEW_COGS_MAX, sizeof(struct cog_count), compare_counts);
	return score_rewind(score, problem);
}
