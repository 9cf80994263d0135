#include "cli/what/follower.h"

#include "base/clock.h"

#include <errno.h>
#include <stdlib.h>

/* In its first second an incident often gains the cause that came first. */
#define OPENING_NS NS_PER_S
/* One that seems over may yet be joined by what followed from it. */
#define CLOSING_NS (3 * NS_PER_S)
#define FORGETTING_NS (600 * NS_PER_S)

struct followed {
	struct followed *next;
	enum { SETTLING, OPEN, CLOSED } state;
	uint64_t number;
	int64_t seen_ns;   /* when it was last among the findings */
	int64_t waited_ns; /* since when it has been settling, or has seemed over */
	bool is_matched;
	struct incident incident;
	struct change causes[INCIDENT_CAUSES_MAX];
};

/* An id changes if a lesser one joins. */
static bool is_same(const struct incident *a, const struct incident *b)
{
	for (size_t i = 0; i < a->n_causes; i++)
		for (size_t j = 0; j < b->n_causes; j++)
			if (a->causes[i].id == b->causes[j].id && !(a->causes[i].flags & CHANGE_MINOR))
				return true;
	return a->id == b->id;
}

/* Of several that have merged, one that is open goes on, and of those the oldest. */
static struct followed *match(struct follower *follower, const struct incident *incident)
{
	static const int preference[] = { [SETTLING] = 0, [CLOSED] = 1, [OPEN] = 2 };
	struct followed *best = NULL;

	for (struct followed *at = follower->first; at; at = at->next)
		if (!at->is_matched && is_same(&at->incident, incident) &&
		    (!best || preference[at->state] >= preference[best->state]))
			best = at;
	return best;
}

static void tell(struct follower *follower, struct followed *followed, enum follow_event event,
                 const struct findings *findings)
{
	if (event == FOLLOW_OPENED)
		followed->number = ++follower->n_opened;
	else
		followed->incident.is_open = false;
	followed->state = event == FOLLOW_OPENED ? OPEN : CLOSED;
	follower->output(follower->context, event, followed->number, findings, &followed->incident);
}

static void advance(struct follower *follower, struct followed *followed, const struct incident *incident,
                    const struct findings *findings)
{
	const int64_t now_ns = findings->to_ns;
	const bool has_grown = incident->is_open || incident->end_ns > followed->incident.end_ns;
	const bool recurs = incident->repeats > 1;

	followed->is_matched = true;
	followed->seen_ns = now_ns;
	if (followed->state == OPEN && recurs && followed->incident.repeats == 1) {
		tell(follower, followed, FOLLOW_ABSORBED, findings);
		return;
	}
	followed->incident = *incident;
	followed->incident.causes =
		memcpy(followed->causes, incident->causes, incident->n_causes * sizeof(struct change));
	if (followed->state == CLOSED && incident->is_open && !recurs) {
		/* To whoever has been told that it is over, this is a new one. */
		followed->state = SETTLING;
		followed->waited_ns = now_ns;
	} else if (followed->state == SETTLING && now_ns - followed->waited_ns >= OPENING_NS) {
		followed->waited_ns = now_ns;
		tell(follower, followed, FOLLOW_OPENED, findings);
	} else if (followed->state == OPEN && has_grown && !recurs) {
		followed->waited_ns = now_ns;
	} else if (followed->state == OPEN && now_ns - followed->waited_ns >= CLOSING_NS) {
		tell(follower, followed, FOLLOW_ENDED, findings);
	}
}

static int take(struct follower *follower, const struct incident *incident, const struct findings *findings)
{
	struct followed *followed = match(follower, incident);

	if (!followed) {
		followed = calloc(1, sizeof(*followed));
		if (!followed)
			return -ENOMEM;
		/* What recurs and began before the last look has had its turn, as its first time. */
		followed->state =
			incident->repeats > 1 && incident->start_ns < findings->from_ns ? CLOSED : SETTLING;
		followed->waited_ns = findings->to_ns;
		followed->next = follower->first;
		follower->first = followed;
	}
	advance(follower, followed, incident, findings);
	return 0;
}

static void drop_vanished(struct follower *follower, const struct findings *findings, bool has_restarted)
{
	for (struct followed **link = &follower->first, *at; (at = *link);) {
		const bool has_vanished = !at->is_matched;

		at->is_matched = false;
		if (has_vanished && at->state == OPEN)
			tell(follower, at, has_restarted ? FOLLOW_RESTARTED : FOLLOW_ABSORBED, findings);
		if (has_vanished && (has_restarted || at->state == SETTLING ||
		                     findings->to_ns - at->seen_ns > FORGETTING_NS)) {
			*link = at->next;
			free(at);
		} else {
			link = &at->next;
		}
	}
}

static int by_start(const void *a, const void *b)
{
	const struct incident *first = a, *second = b;

	return (first->start_ns > second->start_ns) - (first->start_ns < second->start_ns);
}

int follower_update(struct follower *follower, const struct findings *findings, struct problem *problem)
{
	struct incidents incidents;
	int error = findings_group(findings, &incidents, problem);

	if (error)
		return error;
	if (findings->server != follower->latest.server)
		drop_vanished(follower, &follower->latest, true);
	follower->latest = *findings;
	follower->latest.n_changes = 0;
	follower->latest.changes = NULL;
	follower->latest.effects = NULL;
	qsort(incidents.incident, incidents.length, sizeof(struct incident), by_start);
	for (size_t i = 0; !error && i < incidents.length; i++)
		if (!incidents.incident[i].is_routine)
			error = take(follower, &incidents.incident[i], findings);
	if (!error)
		drop_vanished(follower, findings, false);
	incidents_free(&incidents);
	return error ? problem_set(problem, error, "no memory to follow incidents") : 0;
}

void follower_release(struct follower *follower)
{
	for (struct followed *at = follower->first, *next; at; at = next) {
		next = at->next;
		free(at);
	}
	follower->first = NULL;
}
