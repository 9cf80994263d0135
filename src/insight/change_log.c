#include "insight/change_log.h"

#include "base/macros.h"

#include <stdlib.h>

/* What may just as well go unnoticed is never missed. */
#define MISSED_DOUBLINGS_MIN 1.5
#define SAME_SIZE_DOUBLINGS 0.6
#define LAPSED_PERIODS 2.0

enum { EVICTION_CANDIDATES = 64, RECORDS_COMPARED = 16, REGULAR_TIMES_MIN = 3, IRREGULAR_TIMES_MIN = 4 };

void change_log_init(struct change_log *log)
{
	*log = (struct change_log){ 0 };
	TAILQ_INIT(&log->records);
}

void change_log_release(struct change_log *log)
{
	for (struct record *record = TAILQ_FIRST(&log->records), *next; record; record = next) {
		next = TAILQ_NEXT(record, in_log);
		free(record);
	}
}

static void discard(struct change_log *log, struct record *record)
{
	if (record->subject)
		LIST_REMOVE(record, of_subject);
	TAILQ_REMOVE(&log->records, record, in_log);
	log->length--;
	free(record);
}

static double worth_of(const struct record *record)
{
	return record->change.flags & CHANGE_MINOR || record->is_usual ? 0 : change_weight(&record->change);
}

/* The least of the oldest goes. Those that are held move to the back, out of the way. */
static bool make_room(struct change_log *log)
{
	struct record *least = NULL;
	struct record *record = TAILQ_FIRST(&log->records);

	for (int i = 0; i < EVICTION_CANDIDATES; i++) {
		struct record *next = TAILQ_NEXT(record, in_log);

		if (record->is_held) {
			TAILQ_REMOVE(&log->records, record, in_log);
			TAILQ_INSERT_TAIL(&log->records, record, in_log);
		} else if (!least || worth_of(record) < worth_of(least)) {
			least = record;
		}
		record = next;
	}
	log->has_forgotten |= !least || worth_of(least) > 0;
	if (least)
		discard(log, least);
	return least;
}

struct record *record_open(struct subject *subject, enum change_kind kind, int64_t at_ns)
{
	struct change_log *log = subject->log;
	struct record *record =
		log->length < CHANGE_LOG_MAX || make_room(log) ? malloc(sizeof(*record)) : NULL;

	if (!record)
		return NULL;
	*record = (struct record){
		.change = { .id = ++log->n_ids,
		            .kind = kind,
		            .unit = subject->unit,
		            .flags = CHANGE_OPEN,
		            .at_ns = at_ns,
		            .end_ns = at_ns,
		            .earliest_ns = at_ns,
		            .latest_ns = at_ns,
		            .repeats = 1,
		            .last_at_ns = at_ns },
		.note_peak = -1,
		.is_held = true,
		.subject = subject,
	};
	kept_text_set(&record->change.type, subject->type);
	kept_text_set(&record->change.source, subject->source);
	kept_text_set(&record->change.detail, subject->detail);
	LIST_INSERT_HEAD(&subject->records, record, of_subject);
	TAILQ_INSERT_TAIL(&log->records, record, in_log);
	log->length++;
	return record;
}

void record_close(struct record **record)
{
	if (*record) {
		(*record)->is_held = false;
		(*record)->change.flags &= ~(unsigned)CHANGE_OPEN;
	}
	*record = NULL;
}

void record_discard(struct record **record)
{
	if (*record)
		discard((*record)->subject->log, *record);
	*record = NULL;
}

void record_show_recurrence(struct record *record)
{
	const struct recurrence *recurrence = &record->recurrence;
	struct change *change = &record->change;

	change->repeats = recurrence->n_times;
	change->at_ns = change->earliest_ns = change->latest_ns = recurrence->first_ns;
	change->last_at_ns = recurrence->last_ns;
	change->period_s = recurrence_is_regular(recurrence) ? recurrence->period_s : 0;
	change->flags &= ~(unsigned)(CHANGE_ROUTINE | CHANGE_OUTSIZED);
	if (recurrence_is_routine(recurrence, record->subject->known_ns))
		change->flags |= CHANGE_ROUTINE;
}

static struct occurrence occurrence_of(const struct change *change)
{
	const double seconds = (double)(change->end_ns - change->last_at_ns) / NS_PER_S;
	/* The events too many or too few, which do not depend on where the bins cut a burst. */
	const double n_events = fabs(change->after.value - change->before.value) * MAX(seconds, 0.25);

	return (struct occurrence){ change->last_at_ns, seconds,
		                    change_is_of_rate(change->kind) ? log2(1 + n_events)
		                                                    : change_doublings(change) };
}

/* A start is a rise from nothing, and a stop a fall to it. */
static enum change_kind way_of(const struct record *record)
{
	const enum change_kind kind = record->change.kind;

	return kind == STARTED ? FASTER : kind == STOPPED ? SLOWER : kind;
}

/* Fills in the latest that went the same way and were folded before, the latest first. */
static size_t find_like(const struct record *record, struct record *like[RECORDS_COMPARED])
{
	struct record *other = LIST_FIRST(&record->subject->records);
	size_t n_like = 0;

	for (int i = 0; other && i < 2 * RECORDS_COMPARED && n_like < RECORDS_COMPARED; i++) {
		if (other != record && !other->is_held && other->recurrence.n_times &&
		    way_of(other) == way_of(record))
			like[n_like++] = other;
		other = LIST_NEXT(other, of_subject);
	}
	return n_like;
}

static bool expects(const struct record *habit, const struct occurrence *occurrence)
{
	const struct recurrence *recurrence = &habit->recurrence;

	return recurrence->n_times > 1 && recurrence_covers(recurrence, occurrence) &&
	       (!recurrence_is_established(recurrence) ||
	        recurrence_is_on_time(recurrence, occurrence->at_ns));
}

static struct record *find_habit(const struct record *record)
{
	const struct occurrence occurrence = occurrence_of(&record->change);
	struct record *like[RECORDS_COMPARED];
	const size_t n_like = find_like(record, like);
	struct record *habit = NULL;

	for (size_t i = 0; i < n_like; i++)
		if (expects(like[i], &occurrence) &&
		    (!habit || like[i]->recurrence.n_times > habit->recurrence.n_times))
			habit = like[i];
	return habit;
}

bool record_is_news(const struct record *record)
{
	const bool may_fold = record->is_held && record->subject && record->change.repeats == 1 &&
	                      !record->change.n_peers && !(record->change.flags & CHANGE_MISSED);

	return !record->is_brief_sequel && !record->is_usual && !(may_fold && find_habit(record));
}

/* The habit takes the figures of the more striking. */
static void join(struct record *habit, struct record *single)
{
	const struct occurrence occurrence = occurrence_of(&single->change);
	struct change *change = &habit->change;
	const unsigned minor = change->flags & single->change.flags & CHANGE_MINOR;
	const int64_t end_ns = MAX(change->end_ns, single->change.end_ns);
	const uint64_t id = MIN(change->id, single->change.id);

	if (occurrence.doublings > habit->recurrence.doublings_max)
		*change = single->change;
	habit->is_usual = false;
	change->id = id;
	change->end_ns = end_ns;
	change->flags = (change->flags & ~(unsigned)CHANGE_MINOR) | minor;
	recurrence_add(&habit->recurrence, &occurrence);
	record_show_recurrence(habit);
	LIST_REMOVE(habit, of_subject);
	LIST_INSERT_HEAD(&habit->subject->records, habit, of_subject);
	TAILQ_REMOVE(&habit->subject->log->records, habit, in_log);
	TAILQ_INSERT_TAIL(&habit->subject->log->records, habit, in_log);
	discard(habit->subject->log, single);
}

/* With the earlier ones that are about its size, if they are enough. Returns the habit, or NULL. */
static struct record *form_habit(struct record *record)
{
	const struct occurrence own = occurrence_of(&record->change);
	struct record *like[RECORDS_COMPARED + 1] = { record };
	const size_t n_like = 1 + find_like(record, like + 1);
	struct recurrence trial = { 0 };
	size_t n_alike = 0;

	for (size_t i = 0; i < n_like; i++) {
		const struct occurrence other = occurrence_of(&like[i]->change);

		if (like[i]->recurrence.n_times == 1 && recurrence_covers(&like[i]->recurrence, &own) &&
		    recurrence_covers(&record->recurrence, &other))
			like[n_alike++] = like[i];
	}
	for (size_t i = n_alike; i--;) {
		const struct occurrence other = occurrence_of(&like[i]->change);

		recurrence_add(&trial, &other);
	}
	if (n_alike < (recurrence_is_regular(&trial) ? REGULAR_TIMES_MIN : IRREGULAR_TIMES_MIN))
		return NULL;
	for (size_t i = n_alike - 1; i--;)
		join(like[n_alike - 1], like[i]);
	return like[n_alike - 1];
}

/* What looked larger than the rest may no longer, now that the habit's range is better known. */
static void absorb_earlier(struct record *habit)
{
	struct record *like[RECORDS_COMPARED];
	const size_t n_like = find_like(habit, like);

	for (size_t i = 0; i < n_like; i++) {
		const struct occurrence other = occurrence_of(&like[i]->change);

		if (like[i]->recurrence.n_times == 1 && expects(habit, &other))
			join(habit, like[i]);
	}
}

/* A habit may lose its thread and be learned again. It is the same one if it is no larger. */
static void absorb_lapsed(struct record *habit)
{
	struct recurrence *own = &habit->recurrence;
	struct record *like[RECORDS_COMPARED];
	const size_t n_like = find_like(habit, like);

	for (size_t i = 0; i < n_like; i++) {
		const struct recurrence *other = &like[i]->recurrence;
		const bool has_lapsed = (double)(own->last_ns - other->last_ns) / NS_PER_S >
		                        LAPSED_PERIODS * MAX(other->period_s, own->period_s);

		if (other->n_times < 2 || !has_lapsed ||
		    fabs(own->doublings - other->doublings) > SAME_SIZE_DOUBLINGS)
			continue;
		own->n_times += other->n_times;
		own->first_ns = MIN(own->first_ns, other->first_ns);
		habit->change.id = MIN(habit->change.id, like[i]->change.id);
		record_show_recurrence(habit);
		discard(habit->subject->log, like[i]);
	}
}

static void mark_outsized(struct record *record)
{
	struct record *like[RECORDS_COMPARED];
	const size_t n_like = find_like(record, like);

	for (size_t i = 0; i < n_like; i++) {
		if (recurrence_is_established(&like[i]->recurrence) &&
		    recurrence_is_on_time(&like[i]->recurrence, record->change.at_ns)) {
			record->change.flags |= CHANGE_OUTSIZED;
			record->change.period_s = like[i]->recurrence.period_s;
		}
	}
}

void record_fold(struct record **held)
{
	struct record *record = *held;

	if (!record || record->is_brief_sequel) {
		record_discard(held);
		return;
	}

	const struct occurrence occurrence = occurrence_of(&record->change);
	struct record *habit = find_habit(record);

	record_close(held);
	recurrence_add(&record->recurrence, &occurrence);
	if (habit)
		join(habit, record);
	else
		habit = form_habit(record);
	if (!habit) {
		mark_outsized(record);
		return;
	}
	absorb_earlier(habit);
	absorb_lapsed(habit);
}

void subject_forget(struct subject *subject, enum change_kind first, enum change_kind last, int64_t since_ns)
{
	for (struct record *record = LIST_FIRST(&subject->records), *next; record; record = next) {
		const struct change *change = &record->change;

		next = LIST_NEXT(record, of_subject);
		if (!record->is_held && change->kind >= first && change->kind <= last &&
		    change->at_ns >= since_ns && !change->n_peers)
			discard(subject->log, record);
	}
}

struct record *subject_overdue(const struct subject *subject, int64_t since_ns, int64_t now_ns)
{
	struct record *record = LIST_FIRST(&subject->records);

	/* The latest are first, and anything like it since shows that it still comes. */
	for (unsigned n = 0, ways_seen = 0; record && n < RECORDS_COMPARED; n++) {
		const bool is_latest = !(ways_seen >> way_of(record) & 1);

		if (is_latest && !record->is_held && record->recurrence.last_ns >= since_ns &&
		    record->change.kind != OUTLIER &&
		    change_doublings(&record->change) >= MISSED_DOUBLINGS_MIN &&
		    recurrence_is_overdue(&record->recurrence, record->recurrence.last_ns, now_ns))
			return record;
		ways_seen |= 1U << way_of(record);
		record = LIST_NEXT(record, of_subject);
	}
	return NULL;
}

void subject_release(struct subject *subject)
{
	for (struct record *record = LIST_FIRST(&subject->records); record;
	     record = LIST_NEXT(record, of_subject))
		record->subject = NULL;
}
