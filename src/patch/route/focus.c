#include "patch/route/focus.h"

#include "base/clock.h"
#include "base/macros.h"
#include "insight/incidents.h"

#include <stdlib.h>

#define LOOK_NS (NS_PER_S / 4)
/* Changes that ended this recently still help to tell what belongs together. */
#define RECENT_NS (10 * NS_PER_S)
/* For each look: half a second to come forward, and two to go back. */
#define DEPTH_GAINED 0.5F
#define DEPTH_LOST 0.125F

/* A live server holds its lock meanwhile, so only the weightiest changes are grouped, and less often. */
enum { CHANGES_MAX = 64, CHANGES_PER_LOOK = 32 };

static double urgency(const struct change *change)
{
	const unsigned flags = change->flags & (CHANGE_OPEN | CHANGE_MINOR | CHANGE_ROUTINE);

	return flags == CHANGE_OPEN ? 1 + change_weight(change) : 0;
}

static int by_urgency(const void *a, const void *b)
{
	const struct change *first = a, *second = b;
	const double difference = urgency(second) - urgency(first);

	if (difference != 0)
		return difference > 0 ? 1 : -1;
	return (first->id > second->id) - (first->id < second->id);
}

static void hold(struct focus *focus, const struct change *change)
{
	struct focus_cause *cause = focus->cause;

	while (cause < focus->cause + focus->n_causes && !(kept_text_equal(&cause->type, &change->type) &&
	                                                   kept_text_equal(&cause->source, &change->source)))
		cause++;
	if (cause == focus->cause + FOCUS_CAUSES_MAX)
		return;
	if (cause == focus->cause + focus->n_causes)
		focus->cause[focus->n_causes++] =
			(struct focus_cause){ .type = change->type, .source = change->source };
	cause->is_open = true;
}

static void hold_causes(struct focus *focus, struct change *changes, size_t n_changes)
{
	struct incidents incidents;

	if (n_changes > CHANGES_MAX)
		qsort(changes, n_changes, sizeof(*changes), by_urgency);
	if (incidents_find(&incidents, changes, MIN(n_changes, CHANGES_MAX), INT64_MIN, INT64_MAX))
		return;
	for (const struct incident *incident = incidents.incident;
	     incident < incidents.incident + incidents.length; incident++)
		for (size_t i = 0; !incident->is_routine && i < incident->n_causes; i++)
			if (urgency(&incident->causes[i]) > 0)
				hold(focus, &incident->causes[i]);
	incidents_free(&incidents);
}

static void glide(struct focus *focus)
{
	size_t n_kept = 0;

	focus->depth = 0;
	for (struct focus_cause *cause = focus->cause; cause < focus->cause + focus->n_causes; cause++) {
		const float depth = CLAMP(cause->depth + (cause->is_open ? DEPTH_GAINED : -DEPTH_LOST), 0, 1);

		focus->generation += depth != cause->depth;
		focus->depth = MAX(focus->depth, depth);
		cause->depth = depth;
		cause->is_open = false;
		if (depth > 0)
			focus->cause[n_kept++] = *cause;
	}
	focus->n_causes = n_kept;
}

static OUT_OF_LINE void look(struct focus *focus, const struct insight *insight, int64_t now_ns)
{
	size_t n_changes;
	struct change *changes = insight_changes(insight, now_ns - RECENT_NS, &n_changes);

	/* After a silence in a file there is nothing to glide from. */
	if (now_ns - focus->due_ns > RECENT_NS)
		focus_clear(focus);
	if (n_changes)
		hold_causes(focus, changes, n_changes);
	free(changes);
	glide(focus);
	focus->due_ns = now_ns + LOOK_NS * (int64_t)MIN(1 + n_changes / CHANGES_PER_LOOK, 4);
}

void focus_follow(struct focus *focus, const struct insight *insight, int64_t now_ns)
{
	if (now_ns >= focus->due_ns)
		look(focus, insight, now_ns);
}

void focus_clear(struct focus *focus)
{
	focus->generation += focus->n_causes > 0;
	focus->n_causes = 0;
	focus->depth = 0;
}

/* A source is one cog's, that of all of a type, or that of all that run one program. */
static bool covers(struct text cause, struct text source, bool has_own_voice)
{
	const struct text all = text_of(CHANGE_ALL_SOURCES "/");

	if (text_equal(cause, text_of(CHANGE_ALL_SOURCES)))
		return true;
	if (cause.length > all.length && !memcmp(cause.bytes, all.bytes, all.length))
		return text_equal(change_program(cause), change_program(source));
	return has_own_voice && text_equal(cause, source);
}

float focus_on(const struct focus *focus, const struct cog *cog, bool has_own_voice)
{
	float depth = 0;

	for (const struct focus_cause *cause = focus->cause; cause < focus->cause + focus->n_causes; cause++)
		if (text_equal(kept_text(&cause->type), cog->type) &&
		    covers(kept_text(&cause->source), cog->source, has_own_voice))
			depth = MAX(depth, cause->depth);
	return depth;
}
