#include "insight/causes.h"

#include "base/clock.h"
#include "base/macros.h"
#include "insight/services/sift.h"
#include "wire/liveness.h"
#include "wire/span_types.h"

#include <stdlib.h>

/* To have surely come later costs more than what a user feels is worth, and more still the later it came. */
#define FELT_WEIGHT 3.0
#define LATER_WEIGHT 3.5
#define LATER_WEIGHT_MAX 7.0
/* Errors are more often an effect than a cause, so for them it counts even to seem later, up to a second. */
#define SEEMS_LATER_WEIGHT 2.0
/* Joined spans show where the time went, so they come before the requests that suffer from it. */
#define JOINED_WEIGHT (FELT_WEIGHT + 2.0)
#define KERNEL_WEIGHT (-20.0)
#define MINOR_WEIGHT (-8.0)
/* A cog speaks for this many details, if they have this share of its events, but for one that went much
 * further. */
#define MOST_SHARE 0.6
#define FURTHER_DOUBLINGS 2.0

enum { MOST_DETAILS = 3 };

double cause_gravity(const struct change *change)
{
	const enum type_class class = change_type_class(kept_text(&change->type));
	const bool is_better = change->kind == LIGHTER ||
	                       (class == TYPE_TROUBLE && (change->kind == STOPPED || change->kind == SLOWER));
	double weight = change_weight(change);

	/* What stops or slows is more often a cause than what starts or multiplies, such as a retry. */
	if (change->kind == STARTED || change->kind == FASTER || change->kind == SLOWER)
		weight -= 1;
	if (change->kind == HEAVIER && change->unit == UNIT_DURATION)
		weight += 2;
	if (class == TYPE_KERNEL_COUNTER)
		return weight + KERNEL_WEIGHT;
	if (is_better)
		return weight / 4;
	if (span_type_is_joined(kept_text(&change->type)))
		return weight + JOINED_WEIGHT;
	return class <= TYPE_OTHER ? weight : weight + FELT_WEIGHT;
}

static enum change_kind way_of(const struct change *change)
{
	static const enum change_kind ways[N_CHANGES] = { FASTER,  SLOWER,  FASTER, SLOWER,
		                                          HEAVIER, LIGHTER, HEAVIER };

	return ways[change->kind];
}

static bool is_same_cog_and_way(const struct change *a, const struct change *b)
{
	return way_of(a) == way_of(b) && kept_text_equal(&a->type, &b->type) &&
	       kept_text_equal(&a->source, &b->source);
}

/* A dropped change has no repeats. The other speaks for it, and is as notable and as early. */
static void give_way(struct change *dropped, struct change *kept)
{
	kept->flags &= dropped->flags | ~(unsigned)CHANGE_MINOR;
	kept->id = MIN(kept->id, dropped->id);
	dropped->repeats = 0;
}

static void extend(struct change *kept, struct change *dropped)
{
	if (!(dropped->flags & CHANGE_MINOR)) {
		kept->at_ns = MIN(kept->at_ns, dropped->at_ns);
		kept->earliest_ns = MIN(kept->earliest_ns, dropped->earliest_ns);
		kept->latest_ns = MIN(kept->latest_ns, dropped->latest_ns);
		kept->end_ns = MAX(kept->end_ns, dropped->end_ns);
		kept->flags |= dropped->flags & CHANGE_OPEN;
	}
	give_way(dropped, kept);
}

static void drop_repetitions(struct change *changes, size_t length)
{
	for (struct change *a = changes; a < changes + length; a++) {
		for (struct change *b = a + 1; a->repeats && b < changes + length; b++) {
			if (!b->repeats || !is_same_cog_and_way(a, b) ||
			    !kept_text_equal(&a->detail, &b->detail))
				continue;

			/* A lasting change says more than one event of it, and a cog's own past more than its
			 * peers. */
			const double lead = change_weight(a) - change_weight(b) +
			                    3 * ((b->kind == OUTLIER) - (a->kind == OUTLIER)) +
			                    (!!b->n_peers - !!a->n_peers);

			extend(lead >= 0 ? a : b, lead >= 0 ? b : a);
		}
	}
}

static void choose_cog_or_details(struct change *cog, struct change *changes, size_t length)
{
	struct change *first = NULL;
	size_t n_details = 0;
	double share = 0;

	for (struct change *detail = changes; detail < changes + length; detail++) {
		if (detail->repeats && detail->detail.length && is_same_cog_and_way(cog, detail)) {
			first = !first || change_weight(detail) > change_weight(first) ? detail : first;
			share += detail->share;
			n_details++;
		}
	}
	/* One route's brief silence does not explain that of a whole cog. */
	if (first && (n_details < MOST_DETAILS || share < MOST_SHARE) &&
	    (way_of(cog) != SLOWER || share >= MOST_SHARE / 2)) {
		give_way(cog, first);
		return;
	}
	for (struct change *detail = changes; first && detail < changes + length; detail++)
		if (detail->repeats && detail->detail.length && is_same_cog_and_way(cog, detail) &&
		    (change_is_of_rate(cog->kind) ||
		     change_doublings(detail) < change_doublings(cog) + FURTHER_DOUBLINGS))
			give_way(detail, cog);
}

static bool is_same_service(const struct change *a, const struct change *b)
{
	const struct text program = change_program(kept_text(&a->source));

	return program.length && a->kind == b->kind && !a->n_peers && !b->n_peers &&
	       kept_text_equal(&a->type, &b->type) && kept_text_equal(&a->detail, &b->detail) &&
	       text_equal(program, change_program(kept_text(&b->source)));
}

static void join_sources(struct change *kept, struct change *other)
{
	const struct text program =
		text_shorten(change_program(kept_text(&other->source)), WIRE_TEXT_MAX - 2);

	if (change_is_of_rate(kept->kind)) {
		kept->before.value += other->before.value;
		kept->after.value += other->after.value;
	}
	kept->source.length = (size_t)((char *)mempcpy(mempcpy(kept->source.bytes, "*/", 2), program.bytes,
	                                               program.length) -
	                               kept->source.bytes);
	kept->n_sources = MAX(kept->n_sources, 1) + MAX(other->n_sources, 1);
	extend(kept, other);
}

/* What is minor comes last, but if a user feels it, still before the kernel's counters. */
static double minor_weight(const struct change *change)
{
	if (!(change->flags & CHANGE_MINOR))
		return 0;
	return change_type_class(kept_text(&change->type)) >= TYPE_REQUEST ? MINOR_WEIGHT
	                                                                   : MINOR_WEIGHT + KERNEL_WEIGHT;
}

/* When the incident began: at the latest, and most likely. */
struct beginning {
	int64_t latest_ns, likely_ns;
};

static double lateness_weight(const struct change *change, const struct beginning *beginning)
{
	if (span_type_is_joined(kept_text(&change->type)))
		return 0;
	if (change->earliest_ns > beginning->latest_ns)
		return MIN(LATER_WEIGHT + log2(1 + 4 * (double)(change->earliest_ns - beginning->latest_ns) /
		                                           NS_PER_S),
		           LATER_WEIGHT_MAX);
	if (change->at_ns > beginning->likely_ns && change->kind != OUTLIER &&
	    !liveness_is_news(kept_text(&change->type)) &&
	    change_type_class(kept_text(&change->type)) == TYPE_TROUBLE)
		return SEEMS_LATER_WEIGHT * MIN((double)(change->at_ns - beginning->likely_ns) / NS_PER_S, 1);
	return 0;
}

static int by_score(const void *a, const void *b, void *beginning)
{
	const struct change *pair[] = { a, b };
	double score[2];

	for (int i = 0; i < 2; i++)
		score[i] =
			cause_gravity(pair[i]) + minor_weight(pair[i]) - lateness_weight(pair[i], beginning);
	if (score[0] != score[1])
		return score[0] < score[1] ? 1 : -1;
	return (pair[0]->id > pair[1]->id) - (pair[0]->id < pair[1]->id);
}

size_t causes_rank(struct change *changes, size_t length)
{
	struct beginning beginning = { INT64_MAX, INT64_MAX };
	size_t n_kept = 0;

	drop_repetitions(changes, length);
	for (struct change *cog = changes; cog < changes + length; cog++)
		if (cog->repeats && !cog->detail.length)
			choose_cog_or_details(cog, changes, length);
	services_sift(changes, length);
	qsort_r(changes, length, sizeof(*changes), by_score, &beginning);
	for (struct change *a = changes; a < changes + length; a++)
		for (struct change *b = a + 1; a->repeats && b < changes + length; b++)
			if (b->repeats && is_same_service(a, b))
				join_sources(a, b);
	for (const struct change *change = changes; change < changes + length; change++) {
		if (!change->repeats)
			continue;
		if (!(change->flags & CHANGE_MINOR) && cause_gravity(change) >= 0) {
			beginning.latest_ns = MIN(beginning.latest_ns, change->latest_ns);
			beginning.likely_ns = MIN(beginning.likely_ns, change->at_ns);
		}
		changes[n_kept++] = *change;
	}
	qsort_r(changes, n_kept, sizeof(*changes), by_score, &beginning);
	return n_kept;
}
