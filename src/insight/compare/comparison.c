#include "insight/compare/comparison.h"

#include "base/macros.h"
#include "insight/causes.h"
#include "insight/change_text.h"
#include "insight/compare/job.h"
#include "insight/compare/regression.h"
#include "insight/compare/suspects.h"
#include "wire/span_types.h"

#include <stdlib.h>

/* A list as it is filled. */
struct collector {
	struct change_list *list;
	const struct pair *median_pair; /* whose median the latest change is of */
	struct change *latest;
	double latest_doublings;
	bool has_overflowed;
	double gravity[COMPARISON_CHANGES_MAX];
};

struct collectors {
	struct collector causes, regressions;
	struct gate gate;
};

/* Once the list is full, a change takes the place of a lesser one. NULL if there is none. */
static struct change *find_room(struct collector *collector, const struct change *change)
{
	struct change_list *list = collector->list;
	struct change *least = NULL;
	double gravity = cause_gravity(change);

	if (list->length < COMPARISON_CHANGES_MAX)
		return &list->change[list->length++];
	collector->has_overflowed = true;
	for (size_t i = 0; i < list->length; i++) {
		if (collector->gravity[i] < gravity) {
			gravity = collector->gravity[i];
			least = &list->change[i];
		}
	}
	return least;
}

static void collect(struct collector *collector, const struct finding *finding)
{
	const bool is_of_tail = finding->change.flags & CHANGE_OF_TAIL;
	const bool follows_median = is_of_tail && collector->latest &&
	                            finding->pair == collector->median_pair &&
	                            finding->change.kind == collector->latest->kind;

	/* The median speaks for the tail, unless that went much further. */
	if (follows_median && fabs(finding->doublings.seen) < 2 * collector->latest_doublings + 0.5)
		return;

	struct change *room = follows_median ? collector->latest : find_room(collector, &finding->change);

	if (!room)
		return;
	*room = finding->change;
	room->id = (uint64_t)(room - collector->list->change) + 1;
	collector->gravity[room->id - 1] = cause_gravity(room);
	collector->latest = room;
	collector->latest_doublings = fabs(finding->doublings.seen);
	collector->median_pair = change_is_of_rate(room->kind) || is_of_tail ? NULL : finding->pair;
}

static void take_finding(void *context, const struct finding *finding)
{
	struct collectors *collectors = context;

	collect(&collectors->causes, finding);
	if (regression_fails(&collectors->gate, finding))
		collect(&collectors->regressions, finding);
}

static void add_caveat(struct comparison *comparison, bool applies, const char *sentence)
{
	if (applies)
		comparison->caveat[comparison->n_caveats++] = sentence;
}

static void compare(struct comparison *comparison, struct setting *setting, const struct pairs *pairs,
                    double share)
{
	struct collectors collectors = { .causes.list = &comparison->causes,
		                         .regressions.list = &comparison->regressions,
		                         .gate = regression_gate(share, setting) };
	struct finding job;
	bool mixes_units = false;

	setting->is_fixed_job = job_find(&job, setting, pairs);
	if (setting->is_fixed_job)
		take_finding(&collectors, &job);
	for (size_t at = 0, end; at < pairs->length; at = end) {
		const struct pair *service = &pairs->pair[at];

		for (end = at + 1;
		     end < pairs->length && pair_latest(&pairs->pair[end])->kind != TALLY_SERVICE;)
			end++;
		if (span_type_is_joined(pair_latest(service)->type))
			continue;
		findings_of_service(setting, service, end - at, take_finding, &collectors);
		mixes_units |= pair_is_whole(service) && !pair_is_comparable(service);
	}
	add_caveat(comparison, setting->before->lacks_services || setting->after->lacks_services,
	           "There were too many cogs, and those that came last were not compared.");
	add_caveat(
		comparison, setting->before->lacks_parts || setting->after->lacks_parts,
		"There were too many details or sources, and those that came last count only in their type.");
	add_caveat(comparison, mixes_units,
	           "A type has another unit in each run, so only its rate was compared.");
	add_caveat(comparison, collectors.causes.has_overflowed,
	           "There were too many changes, and the least of them are left out.");
}

/* New errors, and a database that became slower, are causes that no service's own time shows. */
static bool comes_before(const struct change *cause, const struct suspect_service *suspect)
{
	const struct text type = kept_text(&cause->type);

	if (change_is_of_rate(cause->kind))
		return (cause->kind == STARTED || cause->kind == FASTER) && suspect->weight < 1 &&
		       change_type_class(type) == TYPE_TROUBLE;
	return cause->kind == HEAVIER && change_doublings(cause) > change_doublings(&suspect->change) &&
	       (text_starts(type, "db.") || text_starts(type, "cache."));
}

static void put_suspects_first(struct change_list *causes, const struct suspects *suspects)
{
	struct change *list = causes->change;
	size_t at = 0;

	for (size_t i = 0; i < suspects->length && at < COMPARISON_CHANGES_MAX; i++) {
		for (size_t other = at; other < causes->length && at < COMPARISON_CHANGES_MAX - 1; other++) {
			if (!comes_before(&list[other], &suspects->suspect[i]))
				continue;

			const struct change earlier = list[other];

			memmove(&list[at + 1], &list[at], (other - at) * sizeof(*list));
			list[at++] = earlier;
		}
		causes->length = MIN(causes->length + 1, COMPARISON_CHANGES_MAX);
		memmove(&list[at + 1], &list[at], (causes->length - 1 - at) * sizeof(*list));
		list[at++] = suspects->suspect[i].change;
	}
}

struct comparison *comparison_new(const struct summary *before, const struct summary *after, double share)
{
	struct pairs pairs;

	if (pairs_find(&pairs, before, after))
		return NULL;

	struct suspects suspects;
	struct comparison *comparison =
		suspects_find(&suspects, &pairs, before, after) ? NULL : calloc(1, sizeof(*comparison));
	struct setting setting = { before, after, chance_deviate(pairs.length * (1 + N_STATISTICS)), false };

	if (comparison) {
		struct change_list *causes = &comparison->causes, *regressions = &comparison->regressions;

		comparison->before_s = before->seconds;
		comparison->after_s = after->seconds;
		if (before->seconds > 0 && after->seconds > 0)
			compare(comparison, &setting, &pairs, share);
		else
			add_caveat(comparison, true, "An input lasts no time, so nothing was compared.");
		causes->length = causes_rank(causes->change, causes->length);
		put_suspects_first(causes, &suspects);
		regressions->length = causes_rank(regressions->change, regressions->length);
	}
	pairs_release(&pairs);
	return comparison;
}

static void write_list(const char *key, const struct change_list *list, FILE *out)
{
	fprintf(out, "\"%s\": [", key);
	for (size_t i = 0; i < list->length; i++) {
		fputs(i ? ", " : "", out);
		change_write_json(&list->change[i], 0, out);
	}
	fputs("], ", out);
}

void comparison_write_json(const struct comparison *comparison, FILE *out)
{
	fputc('{', out);
	write_list("causes", &comparison->causes, out);
	write_list("regressions", &comparison->regressions, out);
	fputs("\"functions\": ", out);
	growths_write_json(&comparison->growths, out);
	fprintf(out, ", \"seconds\": [%.3f, %.3f], \"unseen\": [", comparison->before_s, comparison->after_s);
	for (size_t i = 0; i < comparison->n_caveats; i++) {
		fputs(i ? ", " : "", out);
		text_write_json(text_of(comparison->caveat[i]), out);
	}
	fputs("]}\n", out);
}
