#include "insight/pulses.h"

#include "base/macros.h"
#include "insight/levels.h"

#define EARLY_SHARE 0.7
#define RESOURCE_EVENTS_MIN 30.0
/* A burst that outlasts this many periods is how the series now behaves. */
#define ENDLESS_PERIODS 3
#define EXTRA_REMEMBERED_NS (3600 * NS_PER_S)

/* Two bursts off their time, with at most one on time between, are a new period. */
enum { EARLY_WEIGHT = 2, EARLY_MAX = 3, ROUTINE_INTERVALS_MIN = 3, BURSTS_REMEMBERED = 8 };
/* With more bursts between its turns than this, a series has other work besides its timer. */
enum { EXTRA_MAX = 2 };

/* Its size is all the time that it took, if that is known. */
static struct occurrence burst_of(const struct pulses *pulses, enum unit unit)
{
	const double doublings =
		unit == UNIT_DURATION ? DOUBLINGS_PER_QUALITY * pulses->quality_sum / pulses->count : 0;

	return (struct occurrence){ pulses->start_ns, (double)(pulses->end_ns - pulses->start_ns) / NS_PER_S,
		                    log2(pulses->count) + doublings };
}

/* Any idle program wakes on a timer now and then. */
static unsigned minor_flag(const struct subject *subject, double count)
{
	const enum type_class class = change_type_class(subject->type);

	return class == TYPE_KERNEL_COUNTER || (class == TYPE_RESOURCE && count < RESOURCE_EVENTS_MIN)
	               ? CHANGE_MINOR
	               : 0;
}

static void check_size(struct pulses *pulses, struct subject *subject, const struct history *history)
{
	const struct recurrence *recurrence = &pulses->recurrence;
	struct occurrence burst = burst_of(pulses, subject->unit);
	const double seconds = MAX(burst.seconds, recurrence->period_s);

	/* The same events spread more thinly are no more work. */
	burst.seconds = 0;
	if (!pulses->outsized && pulses->routine && !recurrence_covers(recurrence, &burst))
		pulses->outsized = record_open(subject, FASTER, pulses->start_ns);
	if (!pulses->outsized)
		return;

	struct change *change = &pulses->outsized->change;
	const bool is_of_rate =
		2 * log2(pulses->count / pulses->usual_count) >= burst.doublings - recurrence->doublings;

	change->kind = is_of_rate ? FASTER : HEAVIER;
	change->flags = CHANGE_OPEN | CHANGE_OUTSIZED | minor_flag(subject, pulses->count);
	change->period_s = recurrence->period_s;
	change->before.value =
		is_of_rate ? pulses->usual_count / recurrence->period_s : pulses->usual_quality;
	change->after.value = is_of_rate ? pulses->count / seconds : pulses->quality_sum / pulses->count;
	change->end_ns = pulses->end_ns;
	record_take_note(pulses->outsized, history);
}

static void forget_extra(struct subject *subject, int64_t since_ns)
{
	for (struct record *record = LIST_FIRST(&subject->records), *next; record; record = next) {
		next = LIST_NEXT(record, of_subject);
		if (record->change.flags & CHANGE_EXTRA && record->change.at_ns >= since_ns)
			record_discard(&record);
	}
}

static bool was_missed(const struct pulses *pulses, const struct subject *subject)
{
	for (const struct record *record = LIST_FIRST(&subject->records); record;
	     record = LIST_NEXT(record, of_subject))
		if (record->change.flags & CHANGE_MISSED && record->change.at_ns > pulses->recurrence.last_ns)
			return true;
	return false;
}

/* A burst off its time is news, unless it is small or has been told of as missing. */
static void note_extra(struct pulses *pulses, struct subject *subject, const struct history *history)
{
	if (pulses->start_ns - pulses->extra_ns > EXTRA_REMEMBERED_NS)
		pulses->n_extra = 0;
	pulses->extra_ns = pulses->start_ns;
	if (++pulses->n_extra > EXTRA_MAX) {
		forget_extra(subject, pulses->start_ns - EXTRA_REMEMBERED_NS);
		return;
	}
	if (!pulses->routine || pulses->recurrence.n_times < BURSTS_REMEMBERED ||
	    pulses->count < pulses->usual_count / 2 || was_missed(pulses, subject))
		return;

	struct record *record = record_open(subject, FASTER, pulses->start_ns);

	if (!record)
		return;
	record->change.flags |= CHANGE_EXTRA | minor_flag(subject, pulses->count);
	record->change.period_s = pulses->recurrence.period_s;
	record->change.before.value = pulses->usual_count / pulses->recurrence.period_s;
	record->change.after.value = (pulses->usual_count + pulses->count) / pulses->recurrence.period_s;
	record->change.end_ns = pulses->end_ns;
	record_take_note(record, history);
	record_close(&record);
}

static void note_new_period(struct pulses *pulses, struct subject *subject)
{
	const double interval_s = (double)(pulses->start_ns - pulses->previous_start_ns) / NS_PER_S;
	struct record *record = interval_s < EARLY_SHARE * pulses->recurrence.period_s
	                                ? record_open(subject, FASTER, pulses->previous_start_ns)
	                                : NULL;

	if (record) {
		record->change.before.value = pulses->usual_count / pulses->recurrence.period_s;
		record->change.after.value = pulses->usual_count / interval_s;
		record->change.end_ns = pulses->end_ns;
		record->change.flags |= minor_flag(subject, pulses->usual_count);
	}
	record_close(&record);
	forget_extra(subject, pulses->extra_ns);
	pulses_reset(pulses);
	subject->known_ns = pulses->start_ns;
}

static void show_routine(struct pulses *pulses, struct subject *subject, const struct history *history)
{
	const struct recurrence *recurrence = &pulses->recurrence;

	if (!recurrence_is_regular(recurrence)) {
		if (recurrence->n_times <= 2 * ROUTINE_INTERVALS_MIN + 2)
			record_discard(&pulses->routine);
		record_close(&pulses->routine);
		return;
	}
	if (!pulses->routine && recurrence->n_intervals >= ROUTINE_INTERVALS_MIN) {
		subject_forget(subject, STARTED, SLOWER, recurrence->first_ns - NS_PER_S);
		pulses->routine = record_open(subject, STARTED, recurrence->first_ns);
	}
	if (!pulses->routine)
		return;
	pulses->routine->recurrence = *recurrence;
	pulses->routine->change.flags = minor_flag(subject, pulses->usual_count);
	pulses->routine->change.end_ns = pulses->end_ns;
	pulses->routine->change.after.value = pulses->usual_count / recurrence->period_s;
	record_show_recurrence(pulses->routine);
	record_take_note(pulses->routine, history);
}

void pulses_end_burst(struct pulses *pulses, struct subject *subject, const struct history *history)
{
	const struct occurrence burst = burst_of(pulses, subject->unit);
	struct recurrence *recurrence = &pulses->recurrence;
	bool is_early =
		recurrence_is_established(recurrence) && !recurrence_is_on_time(recurrence, burst.at_ns);

	check_size(pulses, subject, history);
	record_close(&pulses->outsized);
	pulses->n_early = is_early ? pulses->n_early + EARLY_WEIGHT : pulses->n_early - !!pulses->n_early;
	if (pulses->n_early >= EARLY_MAX) {
		note_new_period(pulses, subject);
		is_early = false;
	}
	if (is_early) {
		note_extra(pulses, subject, history);
	} else {
		const double share = 1.0 / MIN(recurrence->n_times + 1, BURSTS_REMEMBERED);

		pulses->usual_count += share * (pulses->count - pulses->usual_count);
		pulses->usual_quality +=
			share * (pulses->quality_sum / pulses->count - pulses->usual_quality);
		recurrence_add(recurrence, &burst);
		show_routine(pulses, subject, history);
	}
	pulses->previous_start_ns = pulses->start_ns;
	pulses->count = pulses->quality_sum = 0;
}

void pulses_advance(struct pulses *pulses, struct subject *subject, const struct history *history,
                    int64_t now_ns)
{
	if (pulses->count > 0 && now_ns - pulses->end_ns > PULSES_SILENCE_NS) {
		pulses_end_burst(pulses, subject, history);
	} else if (pulses->count > 0 && pulses->routine) {
		if (now_ns - pulses->start_ns > (int64_t)(pulses->recurrence.seconds_max * NS_PER_S))
			check_size(pulses, subject, history);
		if (burst_of(pulses, subject->unit).seconds > ENDLESS_PERIODS * pulses->recurrence.period_s)
			pulses_reset(pulses);
	}
}

void pulses_reset(struct pulses *pulses)
{
	record_close(&pulses->routine);
	record_close(&pulses->outsized);
	pulses->recurrence = (struct recurrence){ 0 };
	pulses->n_early = 0;
}
