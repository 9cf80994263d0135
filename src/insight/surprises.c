#include "insight/surprises.h"

#include "base/macros.h"
#include "wire/liveness.h"

/* A program that comes or goes is one surprise, and a mild one. */
#define SOURCE_WEIGHT 0.5
#define FIRST_EVENT_WEIGHT 3.0
#define RETURN_SHARE 0.8
/* A loss is above the stop of any cog, which it explains. A cog that has just become odd is above all. */
#define LOST_WEIGHT 10.0
#define NEWLY_ODD_WEIGHT 11.0
#define ODD_DOUBLINGS_MAX 6.0
/* Half a minute costs a surprise this share of its weight. */
#define FADING 0.25
/* A cog and a detail of it, or a cog by its past and by its peers, may place one change this far apart. */
#define SAME_MOMENT_NS (3 * NS_PER_S)

static void remove_at(struct surprises *surprises, size_t index)
{
	const size_t n_after = --surprises->length - index;

	memmove(&surprises->surprise[index], &surprises->surprise[index + 1],
	        n_after * sizeof(struct change));
	memmove(&surprises->weight[index], &surprises->weight[index + 1], n_after * sizeof(double));
}

/* Of two that tell the same, returns 1 if the new one tells it better, and -1 if the old. Otherwise 0. */
static int compare_telling(const struct change *new, double new_weight, const struct change *old,
                           double old_weight)
{
	if (!kept_text_equal(&new->source, &old->source))
		return 0;
	/* Of a source's coming and going, the later is kept, for its busiest cog. */
	if (new->flags & old->flags &CHANGE_OF_SOURCE) {
		if (new->kind != old->kind)
			return new->at_ns > old->at_ns ? 1 : -1;
		return new->before.value + new->after.value > old->before.value + old->after.value ? 1 : -1;
	}
	if (new->kind != old->kind || !kept_text_equal(&new->type, &old->type))
		return 0;
	if (new->n_peers || old->n_peers || liveness_is_news(kept_text(&new->type)))
		return new_weight > old_weight ? 1 : -1;
	if (MAX(new->at_ns - old->at_ns, old->at_ns - new->at_ns) > SAME_MOMENT_NS ||
	    kept_text_equal(&new->detail, &old->detail))
		return 0;
	/* A row has no place for a detail, so the rates are the whole cog's, and the note is of what changed.
	 */
	if (change_is_of_rate(new->kind))
		return !new->detail.length || (old->detail.length && new_weight > old_weight) ? 1 : -1;
	return new_weight > old_weight ? 1 : -1;
}

static void offer(struct surprises *surprises, const struct change *new, double weight)
{
	for (size_t i = 0; i < surprises->length; i++) {
		const int better =
			compare_telling(new, weight, &surprises->surprise[i], surprises->weight[i]);

		if (better < 0)
			return;
		if (better > 0)
			remove_at(surprises, i--);
	}
	if (surprises->length == SURPRISES_MAX && weight <= surprises->weight[SURPRISES_MAX - 1])
		return;

	size_t at = MIN(surprises->length, SURPRISES_MAX - 1);

	surprises->length = at + 1;
	for (; at && surprises->weight[at - 1] < weight; at--) {
		surprises->surprise[at] = surprises->surprise[at - 1];
		surprises->weight[at] = surprises->weight[at - 1];
	}
	surprises->surprise[at] = *new;
	surprises->weight[at] = weight;
}

static double age_of(int64_t ns, int64_t now_ns)
{
	return (double)MAX(now_ns - ns, 0) / SURPRISES_SPAN_NS;
}

static double weight_of(const struct change *change)
{
	if (text_equal(kept_text(&change->type), text_of(LIVENESS_LOST_TYPE)))
		return LOST_WEIGHT + text_equal(kept_text(&change->source), text_of(CHANGE_ALL_SOURCES));
	if (change->flags & CHANGE_OF_SOURCE)
		return SOURCE_WEIGHT;
	if (change->kind == STARTED &&
	    change->after.value * (double)(change->end_ns - change->at_ns) < 4.0 * NS_PER_S &&
	    change->after.value < 4)
		return FIRST_EVENT_WEIGHT;
	return change_weight(change);
}

static void offer_change(struct surprises *surprises, const struct change *change, int64_t now_ns)
{
	static const enum change_kind opposites[N_CHANGES] = { STOPPED, STARTED, SLOWER,
		                                               FASTER,  LIGHTER, HEAVIER };
	const double weight = weight_of(change);
	struct change surprise = *change;

	surprise.at_ns = MIN(change->last_at_ns, now_ns);
	if (age_of(surprise.at_ns, now_ns) < 1)
		offer(surprises, &surprise, weight * (1 - FADING * age_of(surprise.at_ns, now_ns)));
	if (!(change->flags & CHANGE_RETURNED) || age_of(change->end_ns, now_ns) >= 1)
		return;
	surprise.kind = opposites[change->kind];
	surprise.at_ns = change->end_ns;
	surprise.before = change->after;
	surprise.after = change->before;
	offer(surprises, &surprise, RETURN_SHARE * weight * (1 - FADING * age_of(change->end_ns, now_ns)));
}

void surprises_find(struct surprises *surprises, const struct change *changes, size_t n_changes,
                    int64_t now_ns)
{
	surprises->length = 0;
	for (const struct change *change = changes; change < changes + n_changes; change++) {
		const double newness = age_of(change->at_ns, now_ns) < 1 ? NEWLY_ODD_WEIGHT : 0;
		const double age = age_of(change->end_ns, now_ns);

		/* An odd cog stays a surprise for as long as it is odd. */
		if (change->n_peers && age < 1)
			offer(surprises, change,
			      (MIN(change_doublings(change), ODD_DOUBLINGS_MAX) + newness) * (1 - age));
		else if (!change->n_peers && !(change->flags & CHANGE_ROUTINE) &&
		         !(change->detail.length && change_is_of_rate(change->kind) &&
		           change->flags & CHANGE_MINOR))
			offer_change(surprises, change, now_ns);
	}
}
