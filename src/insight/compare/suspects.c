#include "insight/compare/suspects.h"

#include "base/macros.h"
#include "insight/compare/findings.h"
#include "insight/services/links.h"
#include "wire/span_types.h"

#include <errno.h>
#include <stdlib.h>

/* Added to every duration, so that a step from 10 to 40 microseconds counts for little. */
#define FLOOR_S 1e-4
/* About a third longer. */
#define DOUBLINGS_MIN 0.4
/* One of many routes may stand out by chance, so it must be surer than a whole service, and weighs less. */
#define SERVICE_ERRORS 2
#define ROUTE_ERRORS 3
#define ROUTE_WEIGHT 0.6
/* A call is usual if this share of the requests made it, and is left out if the share fell by this much. */
#define USUAL_SHARE 0.75
#define FALL_MIN 0.1
/* Log-likelihood ratios. Chance leaves out no call that was always made, so that needs less. */
#define EVIDENCE_MIN 6.0
#define EVIDENCE_MIN_IF_ALWAYS 2.5
/* Calls also come and go with what is asked for, so they weigh less than a service that is twice as slow. */
#define CALL_WEIGHT_MIN 0.6
#define CALL_WEIGHT_MAX 0.9

enum { EVENTS_MIN = 3 };

/* Of the mean logarithm, in doublings. Unlike the median's, it shows in a handful of requests. */
struct shift {
	double doublings, variance;
};

static struct shift mean_of(const struct tally *tally)
{
	double sum = 0, squares = 0;

	for (int i = 0; i < QUANTILES_BUCKETS; i++) {
		const double weight = tally->whole.bucket[i].weight;

		if (weight <= 0)
			continue;

		const double value =
			log2(quality_in_unit(tally->whole.bucket[i].sum / weight, UNIT_DURATION) + FLOOR_S);

		sum += weight * value;
		squares += weight * value * value;
	}

	const double mean = sum / tally->count;

	return (struct shift){ mean, MAX(squares / tally->count - mean * mean, 0) / (tally->count - 1) };
}

static bool has_enough(const struct pair *pair)
{
	return pair_is_whole(pair) && MIN(pair->before->count, pair->after->count) >= EVENTS_MIN;
}

static struct shift shift_of(const struct pair *pair)
{
	const struct shift before = mean_of(pair->before), after = mean_of(pair->after);

	return (struct shift){ after.doublings - before.doublings, before.variance + after.variance };
}

static double at_least(struct shift shift, double n_errors)
{
	return shift.doublings - n_errors * sqrt(shift.variance);
}

static struct change change_of(const struct pair *service, const struct tally *detail)
{
	struct change change = { .repeats = 1, .end_ns = 1 };

	kept_text_set(&change.type, detail->type);
	kept_text_set(&change.detail, detail->name);
	findings_name_service(&change, service);
	return change;
}

static struct change slowing_of(const struct pair *service, const struct pair *detail)
{
	struct change change = change_of(service, detail->after);
	const float *before = detail->before->figure, *after = detail->after->figure;
	const bool is_of_tail = (after[STATISTIC_MEDIAN] - before[STATISTIC_MEDIAN]) * DOUBLINGS_PER_QUALITY <
	                                DOUBLINGS_MIN &&
	                        after[STATISTIC_P99] - before[STATISTIC_P99] >
	                                after[STATISTIC_MEDIAN] - before[STATISTIC_MEDIAN];
	const bool tells_tail =
		is_of_tail || MIN(detail->before->count, detail->after->count) >= P99_EVENTS_MIN;

	change.kind = HEAVIER;
	change.unit = UNIT_DURATION;
	change.flags = is_of_tail ? CHANGE_OF_TAIL : 0;
	change.before = (struct figures){ before[STATISTIC_MEDIAN], tells_tail ? before[STATISTIC_P99] : 0 };
	change.after = (struct figures){ after[STATISTIC_MEDIAN], tells_tail ? after[STATISTIC_P99] : 0 };
	return change;
}

static int by_weight(const void *a, const void *b)
{
	const struct suspect_service *first = a, *second = b;

	return (first->weight < second->weight) - (first->weight > second->weight);
}

/* Keeps the weightiest change of each service. */
static void offer(struct suspects *suspects, const struct change *change, double weight)
{
	const struct text service = change_program(kept_text(&change->source));
	size_t at = 0;

	while (at < suspects->length &&
	       !text_equal(service, change_program(kept_text(&suspects->suspect[at].change.source))))
		at++;
	at = MIN(at, SUSPECTS_MAX - 1);
	if (weight < DOUBLINGS_MIN || (at < suspects->length && weight <= suspects->suspect[at].weight))
		return;
	suspects->suspect[at] = (struct suspect_service){ weight, *change };
	suspects->length = MAX(suspects->length, at + 1);
	qsort(suspects->suspect, suspects->length, sizeof(*suspects->suspect), by_weight);
}

/* Routes are compared each with itself, so another mix of them is no change. */
static void find_own_time(struct suspects *suspects, const struct pair *service, const struct pair *end)
{
	const struct pair *worst = NULL;
	struct shift all = { 0, 0 };
	double total = 0, worst_doublings = 0;

	for (const struct pair *route = service + 1; route < end; route++) {
		if (!has_enough(route))
			continue;

		const struct shift shift = shift_of(route);
		const double count = MIN(route->before->count, route->after->count);

		total += sqrt(count);
		all.doublings += shift.doublings * sqrt(count);
		all.variance += shift.variance * count;
		if (!worst || at_least(shift, ROUTE_ERRORS) > worst_doublings) {
			worst = route;
			worst_doublings = at_least(shift, ROUTE_ERRORS);
		}
	}
	if (!worst)
		return;

	const struct change change = slowing_of(service, worst);

	offer(suspects, &change, MAX(at_least(all, SERVICE_ERRORS) / total, ROUTE_WEIGHT * worst_doublings));
}

struct links {
	size_t length;
	struct service_link link[LINKS_MAX];
	struct change change[LINKS_MAX];
};

static void add_links(struct links *links, const struct pair *service, const struct pair *end)
{
	for (const struct pair *caller = service + 1; caller < end && links->length < LINKS_MAX; caller++) {
		if (!has_enough(caller))
			continue;

		const double doublings = at_least(shift_of(caller), SERVICE_ERRORS);
		struct change *change = &links->change[links->length];

		*change = slowing_of(service, caller);
		links->link[links->length++] =
			(struct service_link){ caller->after->name, service->after->name,
			                       doublings < DOUBLINGS_MIN ? 0 : doublings, change, false };
	}
}

/* So many of an entry operation's requests made a call. */
struct proportion {
	double made, of;
};

static struct proportion proportion_of(const struct summary *summary, const struct tally *calls,
                                       const struct tally *call, struct text entry)
{
	const struct tally *own = summary_service(summary, text_of(SPAN_OWN_TYPE), calls->name);
	const struct tally *requests = own ? summary_part(summary, own, TALLY_DETAIL, entry) : NULL;
	const double of = requests && (call || !calls->lacks_parts) ? requests->count : 0;

	return (struct proportion){ call ? MIN(call->count, of) : 0, of };
}

static double log_likelihood(struct proportion proportion)
{
	const double made = proportion.made, missed = proportion.of - made;

	return (made > 0 ? made * log(made / proportion.of) : 0) +
	       (missed > 0 ? missed * log(missed / proportion.of) : 0);
}

/* One operation that an entry operation led to, in either run. */
struct call {
	struct text entry, callee;
	double before, after; /* shares of the requests */
	double evidence;
};

struct runs {
	const struct summary *before, *after;
};

static bool call_of(struct call *call, struct runs runs, const struct pair *service, const struct pair *pair)
{
	if (!span_call_split(pair_latest(pair)->name, &call->entry, &call->callee))
		return false;

	const struct proportion before =
		proportion_of(runs.before, service->before, pair->before, call->entry);
	const struct proportion after =
		proportion_of(runs.after, pair_latest(service), pair->after, call->entry);

	if (MIN(before.of, after.of) < EVENTS_MIN)
		return false;
	call->before = before.made / before.of;
	call->after = after.made / after.of;
	call->evidence =
		log_likelihood(before) + log_likelihood(after) -
		log_likelihood((struct proportion){ before.made + after.made, before.of + after.of });
	return true;
}

static bool handles_errors(struct text operation)
{
	char name[DETAIL_MAX + 1];

	name[text_copy(name, operation).length] = '\0';
	return strcasestr(name, "error") || strcasestr(name, "exception");
}

/* Another call in its place is another branch, taken for other input. */
static bool is_replaced(const struct call *call, struct runs runs, const struct pair *service,
                        const struct pair *end)
{
	struct call other;

	for (const struct pair *pair = service + 1; pair < end; pair++)
		if (call_of(&other, runs, service, pair) && text_equal(other.entry, call->entry) &&
		    other.after - other.before > (call->before - call->after) / 2 &&
		    !handles_errors(other.callee))
			return true;
	return false;
}

static void find_left_out(struct suspects *suspects, struct runs runs, const struct pair *service,
                          const struct pair *end)
{
	struct call call;

	for (const struct pair *pair = service + 1; service->before && pair < end; pair++) {
		if (!call_of(&call, runs, service, pair) || call.before < USUAL_SHARE ||
		    call.before - call.after < FALL_MIN ||
		    call.evidence < (call.before < 1 ? EVIDENCE_MIN : EVIDENCE_MIN_IF_ALWAYS) ||
		    handles_errors(call.callee) || is_replaced(&call, runs, service, end))
			continue;

		struct change change = change_of(service, pair_latest(pair));

		change.kind = LIGHTER;
		change.unit = UNIT_SHARE;
		change.before.value = call.before;
		change.after.value = call.after;
		offer(suspects, &change,
		      CALL_WEIGHT_MAX -
		              (CALL_WEIGHT_MAX - CALL_WEIGHT_MIN) / (1 + call.evidence / EVIDENCE_MIN));
	}
}

int suspects_find(struct suspects *suspects, const struct pairs *pairs, const struct summary *before,
                  const struct summary *after)
{
	const struct pair *last = pairs->pair + pairs->length;
	struct links *links = calloc(1, sizeof(*links));
	const struct change *change;
	double doublings;

	if (!links)
		return -ENOMEM;
	suspects->length = 0;
	for (const struct pair *service = pairs->pair; service < last; service++) {
		const struct text type = pair_latest(service)->type;
		const struct pair *end = service + 1;

		if (pair_latest(service)->kind != TALLY_SERVICE)
			continue;
		while (end < last && pair_latest(end)->kind == TALLY_DETAIL)
			end++;
		if (text_equal(type, text_of(SPAN_OWN_TYPE)))
			find_own_time(suspects, service, end);
		else if (text_equal(type, text_of(SPAN_GAP_TYPE)))
			add_links(links, service, end);
		else if (text_equal(type, text_of(SPAN_CALL_TYPE)))
			find_left_out(suspects, (struct runs){ before, after }, service, end);
	}
	for (int n = 0;
	     n < SUSPECTS_MAX && (change = links_explain_next(links->link, links->length, &doublings)); n++)
		offer(suspects, change, doublings);
	free(links);
	return 0;
}
