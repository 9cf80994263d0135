#include "insight/services/sift.h"

#include "insight/services/links.h"
#include "wire/span_types.h"

/* Spans are timed no better than this, and a gap is the difference of two. */
#define STEP_MIN_S 1e-3
/* A service that is slow by its own time makes requests queue for up to this much longer. */
#define QUEUE_FACTOR 30

static bool is_of(const struct change *change, const char *type)
{
	return change->repeats && text_equal(kept_text(&change->type), text_of(type));
}

static struct text service_of(const struct change *change)
{
	return change_program(kept_text(&change->source));
}

static double step_s(const struct change *change)
{
	return quality_in_unit(change_figure(change, &change->after), UNIT_DURATION) -
	       quality_in_unit(change_figure(change, &change->before), UNIT_DURATION);
}

static bool is_rarer(const struct change *change)
{
	return change->kind == STOPPED || change->kind == SLOWER;
}

/* Whether it became rarer while the requests that lead to it did not. */
static bool is_skipped_call(const struct change *call, const struct change *changes, size_t length)
{
	struct text entry, callee;

	if (!is_rarer(call) || call->flags & CHANGE_OF_SOURCE ||
	    !span_call_split(kept_text(&call->detail), &entry, &callee))
		return false;
	for (const struct change *other = changes; other < changes + length; other++)
		if (other->repeats && is_rarer(other) && text_equal(service_of(other), service_of(call)) &&
		    (is_of(other, SPAN_OWN_TYPE) ||
		     change_type_class(kept_text(&other->type)) == TYPE_REQUEST))
			return false;
	return true;
}

static bool is_queue(const struct change *gap, const struct change *changes, size_t length)
{
	for (const struct change *own = changes; own < changes + length; own++)
		if (is_of(own, SPAN_OWN_TYPE) && own->kind == gap->kind && !(own->flags & CHANGE_MINOR) &&
		    text_equal(service_of(own), service_of(gap)) && step_s(own) * QUEUE_FACTOR > step_s(gap))
			return true;
	return false;
}

static void explain_gaps(struct change *changes, size_t length)
{
	struct service_link links[LINKS_MAX];
	size_t n_links = 0;
	double doublings;

	for (struct change *gap = changes; gap < changes + length && n_links < LINKS_MAX; gap++) {
		if (!is_of(gap, SPAN_GAP_TYPE) || gap->kind != HEAVIER || gap->repeats > 1 ||
		    gap->flags & CHANGE_MINOR)
			continue;
		links[n_links++] = (struct service_link){ kept_text(&gap->detail), service_of(gap),
			                                  change_doublings(gap), gap, false };
		gap->repeats = 0;
	}
	for (struct change *kept; (kept = links_explain_next(links, n_links, &doublings));)
		kept->repeats = 1;
}

void services_sift(struct change *changes, size_t length)
{
	for (struct change *call = changes; call < changes + length; call++)
		if (is_of(call, SPAN_CALL_TYPE) && !is_skipped_call(call, changes, length))
			call->repeats = 0;
	for (struct change *change = changes; change < changes + length; change++)
		if ((is_of(change, SPAN_OWN_TYPE) || is_of(change, SPAN_GAP_TYPE)) &&
		    (change_is_of_rate(change->kind) || step_s(change) < STEP_MIN_S))
			change->repeats = 0;
	for (struct change *gap = changes; gap < changes + length; gap++)
		if (is_of(gap, SPAN_GAP_TYPE) && is_queue(gap, changes, length))
			gap->repeats = 0;
	explain_gaps(changes, length);
}
