#include "insight/hindsight.h"

#include "base/macros.h"

#define REVIEWED_FOR_NS (1800 * NS_PER_S)
#define MISSED_EVENTS_MIN 25.0
#define MISSED_OVER_NS (600 * NS_PER_S)

enum { TROUBLE_TIMES_MIN = 3, RECORDS_REVIEWED = 32 };

/* A type that turns out to come at about that pace was not absent before its first event. */
static void doubt_first_event(struct series *series)
{
	const struct recurrence *bursts = &series->pulses.recurrence;
	const double silent_s = (double)(series->first_ns - series->subject.known_ns) / NS_PER_S;

	if (bursts->n_times < TROUBLE_TIMES_MIN || bursts->n_times > 2 * TROUBLE_TIMES_MIN ||
	    silent_s > 8 * bursts->period_s)
		return;
	for (struct record *record = LIST_FIRST(&series->subject.records); record;
	     record = LIST_NEXT(record, of_subject))
		if (record->change.at_ns == series->first_ns && !record->recurrence.n_times)
			record->change.flags |= CHANGE_MINOR;
}

/* A burst that was too faint to be found this time has still come. */
static bool has_come_unfound(const struct series *series, const struct record *habit, int64_t due_ns)
{
	const struct change *usual = &habit->change;
	const int64_t length = (int64_t)(habit->recurrence.seconds_max / BIN_S) + 1;
	const int64_t reach = (int64_t)(habit->recurrence.period_s / 10 / BIN_S) + 2;
	const bool is_of_rate = change_is_of_rate(usual->kind);
	const double way = usual->after.value > usual->before.value ? 1 : -1;
	/* In events too many or too few, or in quality. */
	const double size = is_of_rate ? exp2(habit->recurrence.doublings)
	                               : habit->recurrence.doublings / DOUBLINGS_PER_QUALITY;

	if (is_of_rate && size < MISSED_EVENTS_MIN)
		return true;
	for (int64_t bin = due_ns / BIN_NS - reach; bin <= due_ns / BIN_NS + reach; bin++) {
		const struct totals totals = history_totals(&series->history, bin, bin + length);
		const double step =
			(is_of_rate ? totals_rate(&totals) : totals_mean(&totals)) - usual->before.value;

		if (way * step * (is_of_rate ? totals.n_bins * BIN_S : 1) > size / 3)
			return true;
	}
	return false;
}

static const struct record *find_overdue(struct series *series, int64_t now_ns)
{
	const struct pulses *pulses = &series->pulses;

	if (!pulses->routine) {
		struct record *habit = subject_overdue(&series->subject, series->resumed_ns, now_ns);
		const int64_t due_ns =
			habit ? habit->recurrence.last_ns + (int64_t)(habit->recurrence.period_s * NS_PER_S)
			      : 0;

		if (!habit || series->missed || !has_come_unfound(series, habit, due_ns))
			return habit;
		habit->change.end_ns += due_ns - habit->recurrence.last_ns;
		habit->recurrence.last_ns = due_ns;
		habit->recurrence.n_times++;
		record_show_recurrence(habit);
		return NULL;
	}
	return recurrence_is_overdue(&pulses->recurrence, MAX(pulses->start_ns, series->resumed_ns),
	                             now_ns) &&
	                       pulses->count == 0
	               ? pulses->routine
	               : NULL;
}

static void follow_missed(struct series *series, int64_t now_ns)
{
	struct record *missed = series->missed;

	/* It is set aside meanwhile, or it would pass for the latest of its habit. */
	if (missed)
		LIST_REMOVE(missed, of_subject);

	const struct record *habit = find_overdue(series, now_ns);
	const int64_t due_ns =
		habit ? habit->recurrence.last_ns + (int64_t)(habit->recurrence.period_s * NS_PER_S) : 0;

	if (missed)
		LIST_INSERT_HEAD(&series->subject.records, missed, of_subject);
	if (!habit || now_ns - due_ns > MAX(MISSED_OVER_NS, 3 * (due_ns - habit->recurrence.last_ns))) {
		record_close(&series->missed);
		return;
	}
	if (!missed) {
		const struct change usual = habit->change;

		missed = series->missed = record_open(&series->subject, STOPPED, due_ns);
		if (!missed)
			return;
		missed->change.flags |= CHANGE_MISSED | (usual.flags & CHANGE_MINOR);
		missed->change.period_s = usual.period_s;
		missed->change.before.value =
			change_is_of_rate(usual.kind) ? usual.after.value : 1 / usual.period_s;
		missed->change.note = usual.note;
	}
	missed->change.end_ns = now_ns;
}

/* Looks again at the latest changes of rate, now that more of the series is known. */
static void review_rate_changes(struct series *series, int64_t now_ns)
{
	struct record *record = LIST_FIRST(&series->subject.records);

	for (int i = 0; record && i < RECORDS_REVIEWED; i++, record = LIST_NEXT(record, of_subject)) {
		struct change *change = &record->change;
		const double seconds = (double)(change->end_ns - change->last_at_ns) / NS_PER_S;
		const struct spell spell = { seconds, change->after.value, change->before.value };
		const struct spell before = { record->before_s, change->before.value, change->after.value };

		if (!change_is_of_rate(change->kind) || record->before_s == 0 ||
		    now_ns - change->end_ns > REVIEWED_FOR_NS)
			continue;
		if (change->repeats > 1 && !recurrence_is_established(&record->recurrence) &&
		    envelope_had_always(&series->envelope, &spell))
			change->flags |= CHANGE_ROUTINE;
		else if (change->repeats == 1 && (record->is_held || !record->is_usual) &&
		         !(change->flags & CHANGE_OUTSIZED))
			record->is_usual = (envelope_has_often(&series->envelope, &spell, change->at_ns,
			                                       change->end_ns, false) &&
			                    envelope_had_always(&series->envelope, &spell)) ||
			                   envelope_has_often(&series->envelope, &before, change->at_ns,
			                                      change->end_ns, true);
	}
}

void hindsight_review(struct series *series, int64_t now_ns)
{
	/* A program that has left is not missed, unless it keeps coming back. */
	if (LIST_EMPTY(&series->subject.records) || series->is_notice || now_ns < series->fused_until_ns ||
	    (series->has_left && series->n_departures < 2))
		return;
	follow_missed(series, now_ns);
	doubt_first_event(series);
	review_rate_changes(series, now_ns);
}
