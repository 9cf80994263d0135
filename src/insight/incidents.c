#include "insight/incidents.h"

#include "base/clock.h"
#include "base/macros.h"
#include "insight/causes.h"

#include <errno.h>
#include <stdlib.h>

/* Changes belong together if one begins this soon after another began or ended. Within a source, what
 * follows from a fault may take longer to show. */
#define TOGETHER_NS (2 * NS_PER_S)
#define TOGETHER_IN_SOURCE_NS (8 * NS_PER_S)
#define ROUTINE_WEIGHT (-100.0)
/* A routine may disturb other cogs by this much, too seldom for them to learn it. */
#define DISTURBANCE_DOUBLINGS_MAX 2.5

/* More routines than this are told as one. Only the weightiest of a very large incident are compared. */
enum { ROUTINES_LISTED_MAX = 2, MEMBERS_COMPARED = 256, MEMBERS_MAX = 512 };

struct member {
	const struct change *change;
	double gravity;
	size_t leader; /* itself, or a member of the same incident that is nearer to its first */
};

static bool is_minor(const struct change *change)
{
	return change->flags & CHANGE_MINOR;
}

static bool is_within(int64_t ns, int64_t from_ns, int64_t to_ns, int64_t margin_ns)
{
	return ns >= from_ns - margin_ns && ns <= to_ns + margin_ns;
}

static bool is_same_cog(const struct change *a, const struct change *b)
{
	return kept_text_equal(&a->source, &b->source) && kept_text_equal(&a->type, &b->type);
}

static bool recur_together(const struct change *a, const struct change *b)
{
	if ((a->flags ^ b->flags) & CHANGE_ROUTINE || fabs(a->period_s - b->period_s) > 0.05 * a->period_s)
		return false;
	if (is_same_cog(a, b))
		return true;
	if (a->period_s > 0)
		return kept_text_equal(&a->source, &b->source) &&
		       fabs(remainder((double)(a->last_at_ns - b->last_at_ns) / NS_PER_S, a->period_s)) <=
		               MAX((double)MAX(a->end_ns - a->last_at_ns, b->end_ns - b->last_at_ns) /
		                           NS_PER_S,
		                   0.5) +
		                       0.5;
	return is_within(b->last_at_ns, a->last_at_ns, a->end_ns, TOGETHER_NS) &&
	       is_within(b->at_ns, a->at_ns, a->at_ns, TOGETHER_IN_SOURCE_NS);
}

/* a is the earlier. */
static bool belong_together(const struct change *a, const struct change *b)
{
	if (a->repeats > 1 || b->repeats > 1)
		return a->repeats > 1 && b->repeats > 1 && recur_together(a, b);

	const bool is_one_source = kept_text_equal(&a->source, &b->source);
	const bool has_ended = !(a->flags & CHANGE_OPEN);
	const int64_t lasting_ns = has_ended ? MIN(a->end_ns + TOGETHER_NS, a->at_ns + TOGETHER_IN_SOURCE_NS)
	                                     : a->at_ns + TOGETHER_IN_SOURCE_NS;

	return b->earliest_ns <= a->at_ns + TOGETHER_NS || (is_one_source && b->earliest_ns <= lasting_ns) ||
	       (is_one_source && a->flags & CHANGE_RETURNED &&
	        is_within(a->end_ns, b->earliest_ns, b->at_ns, TOGETHER_NS)) ||
	       (is_same_cog(a, b) && b->at_ns < a->end_ns &&
	        (kept_text_equal(&a->detail, &b->detail) || !a->detail.length || !b->detail.length) &&
	        (a->kind == STARTED || (a->flags | b->flags) & CHANGE_GRADUAL || a->kind == b->kind));
}

static bool is_disturbance(const struct change *change, const struct change *routine)
{
	const double length_s = (double)(routine->end_ns - routine->last_at_ns) / NS_PER_S;
	const double since_s = (double)(change->at_ns - routine->last_at_ns) / NS_PER_S - length_s / 2;

	return routine->flags & CHANGE_ROUTINE && routine->period_s > 0 && change->repeats == 1 &&
	       !(change->flags & (CHANGE_OUTSIZED | CHANGE_MISSED)) &&
	       kept_text_equal(&change->source, &routine->source) && !is_same_cog(change, routine) &&
	       change_doublings(change) <= DISTURBANCE_DOUBLINGS_MAX &&
	       (double)(change->end_ns - change->at_ns) / NS_PER_S <= length_s + 2 &&
	       fabs(remainder(since_s, routine->period_s)) <= length_s / 2 + 0.5;
}

static int by_onset(const void *a, const void *b)
{
	const struct change *first = ((const struct member *)a)->change,
			    *second = ((const struct member *)b)->change;

	/* Those that recur come last, together. */
	if ((first->repeats > 1) != (second->repeats > 1))
		return first->repeats > 1 ? 1 : -1;
	if (first->at_ns != second->at_ns)
		return first->at_ns < second->at_ns ? -1 : 1;
	return (first->id > second->id) - (first->id < second->id);
}

static size_t leader_of(const struct member *members, size_t index)
{
	while (members[index].leader != index)
		index = members[index].leader;
	return index;
}

static bool is_routine_work(const struct member *members, size_t length, const struct change *change)
{
	for (size_t i = length; i-- && members[i].change->repeats > 1 && length - i <= MEMBERS_COMPARED;)
		if (is_disturbance(change, members[i].change))
			return true;
	return false;
}

/* Notable changes link up with each other. A minor one only joins a notable one of its source. */
static void link_members(struct member *members, size_t length)
{
	for (size_t i = 0; i < length; i++)
		members[i].leader = i;
	for (size_t b = 0; b < length; b++) {
		for (size_t a = b; a-- && b - a <= MEMBERS_COMPARED;) {
			const struct change *first = members[a].change, *second = members[b].change;

			if (is_minor(first) || is_minor(second) || !belong_together(first, second))
				continue;

			const size_t leaders[] = { leader_of(members, a), leader_of(members, b) };

			members[b].leader = members[MAX(leaders[0], leaders[1])].leader =
				MIN(leaders[0], leaders[1]);
		}
	}
	for (size_t i = 0; i < length; i++) {
		const struct change *minor = members[i].change;

		for (size_t other = i - MIN(i, MEMBERS_COMPARED);
		     is_minor(minor) && other < MIN(length, i + MEMBERS_COMPARED); other++) {
			const struct change *notable = members[other].change;

			if (!is_minor(notable) && kept_text_equal(&minor->source, &notable->source) &&
			    !(minor->flags & CHANGE_OF_SOURCE) &&
			    (other < i ? belong_together(notable, minor) : belong_together(minor, notable))) {
				members[i].leader = leader_of(members, other);
				break;
			}
		}
	}
	for (size_t i = 0; i < length; i++)
		members[i].leader = leader_of(members, i);
}

static int by_leader(const void *a, const void *b)
{
	const struct member *first = a, *second = b;

	if (first->leader != second->leader)
		return first->leader < second->leader ? -1 : 1;
	if (first->gravity != second->gravity)
		return first->gravity < second->gravity ? 1 : -1;
	return by_onset(a, b);
}

/* Copies the members into causes. Returns whether they make an incident. */
static bool make_incident(struct incident *incident, struct change *causes, const struct member *members,
                          size_t length)
{
	*incident = (struct incident){ .id = UINT64_MAX,
		                       .start_ns = INT64_MAX,
		                       .end_ns = INT64_MIN,
		                       .gravity = -INFINITY,
		                       .causes = causes };
	for (size_t i = 0; i < MIN(length, MEMBERS_MAX); i++)
		causes[i] = *members[i].change;

	const size_t n_causes = causes_rank(causes, MIN(length, MEMBERS_MAX));

	for (const struct change *cause = causes; cause < causes + n_causes; cause++) {
		if (is_minor(cause))
			continue;
		incident->id = MIN(incident->id, cause->id);
		incident->start_ns = MIN(incident->start_ns, cause->at_ns);
		incident->end_ns = MAX(incident->end_ns, cause->end_ns);
		incident->is_open |= cause->flags & CHANGE_OPEN;
		incident->gravity = MAX(incident->gravity, cause_gravity(cause));
	}
	if (incident->id == UINT64_MAX)
		return false;
	incident->n_causes = MIN(n_causes, INCIDENT_CAUSES_MAX);
	incident->n_left_out = n_causes - incident->n_causes + length - MIN(length, MEMBERS_MAX);
	incident->repeats = causes->repeats;
	incident->is_routine = causes->flags & CHANGE_ROUTINE;
	incident->gravity +=
		incident->is_routine
			? ROUTINE_WEIGHT
			: log2(1 + (double)(incident->end_ns - incident->start_ns) / NS_PER_S) / 2;
	return true;
}

static int by_gravity(const void *a, const void *b)
{
	const struct incident *first = a, *second = b;

	if (first->gravity != second->gravity)
		return first->gravity < second->gravity ? 1 : -1;
	return (first->id > second->id) - (first->id < second->id);
}

/* room is for INCIDENT_CAUSES_MAX. */
static void fold_routines(struct incidents *incidents, struct change *room)
{
	size_t first = incidents->length;

	while (first && incidents->incident[first - 1].is_routine)
		first--;

	const size_t n_routines = incidents->length - first;
	struct incident *all = &incidents->incident[first];

	if (n_routines <= ROUTINES_LISTED_MAX)
		return;
	for (size_t i = 0; i < n_routines; i++) {
		if (i < INCIDENT_CAUSES_MAX)
			room[i] = all[i].causes[0];
		all->id = MIN(all->id, all[i].id);
		all->start_ns = MIN(all->start_ns, all[i].start_ns);
		all->end_ns = MAX(all->end_ns, all[i].end_ns);
	}
	all->causes = room;
	all->n_causes = MIN(n_routines, INCIDENT_CAUSES_MAX);
	all->n_left_out = n_routines - all->n_causes;
	all->n_routines = (uint32_t)n_routines;
	incidents->length = first + 1;
}

static size_t choose_members(struct member *members, const struct change *changes, size_t n_changes)
{
	size_t length = 0;

	for (size_t i = 0; i < n_changes; i++)
		members[i] = (struct member){ &changes[i], cause_gravity(&changes[i]), 0 };
	qsort(members, n_changes, sizeof(*members), by_onset);
	for (size_t i = 0; i < n_changes; i++)
		members[i].leader = is_routine_work(members, n_changes, members[i].change);
	for (size_t i = 0; i < n_changes; i++)
		if (!members[i].leader)
			members[length++] = members[i];
	return length;
}

int incidents_find(struct incidents *incidents, const struct change *changes, size_t n_changes,
                   int64_t from_ns, int64_t to_ns)
{
	struct member *members = calloc(n_changes + 1, sizeof(*members));

	*incidents = (struct incidents){
		.incident = calloc(n_changes + 1, sizeof(struct incident)),
		.causes = calloc(n_changes + INCIDENT_CAUSES_MAX, sizeof(struct change)),
	};
	if (!members || !incidents->incident || !incidents->causes) {
		free(members);
		incidents_free(incidents);
		return -ENOMEM;
	}

	const size_t length = choose_members(members, changes, n_changes);
	struct change *room = incidents->causes;

	link_members(members, length);
	qsort(members, length, sizeof(*members), by_leader);
	for (size_t first = 0, end = 0; first < length; first = end) {
		struct incident *incident = &incidents->incident[incidents->length];

		while (end < length && members[end].leader == members[first].leader)
			end++;
		if (make_incident(incident, room, members + first, end - first) &&
		    incident->start_ns <= to_ns && incident->end_ns >= from_ns) {
			room += incident->n_causes;
			incidents->length++;
		}
	}
	free(members);
	qsort(incidents->incident, incidents->length, sizeof(struct incident), by_gravity);
	fold_routines(incidents, room);
	return 0;
}

void incidents_free(struct incidents *incidents)
{
	free(incidents->incident);
	free(incidents->causes);
	*incidents = (struct incidents){ 0 };
}

struct text incident_summary(const struct incident *incident, char out[CHANGE_TEXT_SIZE])
{
	if (!incident->n_routines)
		return change_text(incident->causes, out);
	snprintf(out, CHANGE_TEXT_SIZE, "%u things have recurred all along", (unsigned)incident->n_routines);
	return text_of(out);
}
