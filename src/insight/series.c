#include "insight/series.h"

#include "base/macros.h"
#include "wire/liveness.h"

#define ARRIVING_NS (2 * NS_PER_S)
/* A type's very first event is worth a word if its source has run without it for this long. */
#define FIRST_EVENT_AFTER_NS (30 * NS_PER_S)
#define OUTLIER_JOINING_NS NS_PER_S
#define ODDITY_OVER_NS (10 * NS_PER_S)
/* An outlier is also five times as long as anything usual, and long enough for a person to notice. */
#define OUTLIER_OVER_TOP 0.1F
#define OUTLIER_S_MIN 0.25
#define OUTLIER_AFTER_NS (3 * NS_PER_S)
#define OUTLIER_EVENTS_MIN 20.0
/* Nobody feels a size, so it has to be further out. */
#define OUTLIER_NO_DURATION_STEP 0.15F

enum { SETTLING_BINS = 2 * BINS_PER_S, DEPARTURE_BINS = 6, SMEAR_MAX = 16 };

static bool is_trouble(const struct series *series)
{
	return change_type_class(series->subject.type) == TYPE_TROUBLE;
}

static void open_arrival(struct series *series, unsigned flags)
{
	series->arrival = record_open(&series->subject, STARTED, series->first_ns);
	if (series->arrival)
		series->arrival->change.flags |=
			flags | (is_trouble(series) && !series->cog ? 0 : CHANGE_MINOR);
}

void series_begin(struct series *series, enum series_origin origin, int64_t known_ns, int64_t first_ns)
{
	series->subject.known_ns = series->resumed_ns = known_ns;
	series->first_ns = series->last_ns = first_ns;
	series->is_notice = liveness_is_news(series->subject.type);
	series->rate.is_of_rate = true;
	series->quality.segment.first_bin = MAX(known_ns, first_ns) / BIN_NS + 1;
	series->rate.segment.first_bin = known_ns / BIN_NS + 1;
	if (series->is_notice)
		return;
	if (origin == SERIES_ARRIVED)
		open_arrival(series, CHANGE_OF_SOURCE);
	else if (origin == SERIES_STARTED && first_ns - known_ns > FIRST_EVENT_AFTER_NS && !series->cog)
		open_arrival(series, 0);
}

/* Each notice is news, however many came before. */
static void add_notice(struct series *series, const struct events *events, int64_t ns)
{
	if (series->outlier && ns - series->outlier->change.at_ns >= OUTLIER_JOINING_NS)
		record_close(&series->outlier);
	if (!series->outlier)
		series->outlier = record_open(&series->subject, STARTED, ns);
	if (!series->outlier)
		return;

	struct change *change = &series->outlier->change;

	change->after.value += (double)events->count;
	change->earliest_ns = change->at_ns - LIVENESS_LOST_NS;
	change->flags |= is_trouble(series) ? 0 : CHANGE_MINOR;
	kept_text_set(&change->note, events->note);
}

static OUT_OF_LINE void add_outlier(struct series *series, const struct events *events, int64_t ns)
{
	const bool is_duration = series->subject.unit == UNIT_DURATION;
	const double seconds = is_duration ? quality_in_unit(events->peak, UNIT_DURATION) : 0;

	if (events->peak < series->top + OUTLIER_OVER_TOP || series->count < OUTLIER_EVENTS_MIN ||
	    ns - series->first_ns < OUTLIER_AFTER_NS ||
	    (!is_duration && events->peak < series->spread.far + OUTLIER_NO_DURATION_STEP)) {
		series->top = series->quality.open ? series->top : MAX(series->top, events->peak);
		return;
	}
	if (!series->outlier)
		series->outlier = record_open(&series->subject, OUTLIER, ns);
	if (!series->outlier)
		return;

	struct change *change = &series->outlier->change;

	change->end_ns = MAX(change->end_ns, ns);
	if (events->peak <= change->after.value)
		return;
	change->before.value = spread_figures(&series->spread, 0).value;
	change->after.value = events->peak;
	/* It is told when it ends, and began that long before. */
	change->earliest_ns = MIN(change->earliest_ns, ns - (int64_t)(1.1 * seconds * NS_PER_S));
	change->flags = CHANGE_OPEN;
	if (series->subject.unit == UNIT_SIZE || (is_duration && seconds < OUTLIER_S_MIN) ||
	    change_type_class(series->subject.type) <= (is_duration ? TYPE_KERNEL_COUNTER : TYPE_RESOURCE))
		change->flags |= CHANGE_MINOR;
	kept_text_set(&change->note, events->note);
}

static OUT_OF_LINE void come_back(struct series *series, int64_t ns)
{
	const int64_t known_ns = series->subject.known_ns;

	series->has_left = false;
	level_reset(&series->rate, 0);
	level_reset(&series->quality, 0);
	series_begin(series, series->pulses.routine ? SERIES_FOUND : SERIES_ARRIVED, ns, ns);
	/* A program that a timer starts keeps its period from one run to the next. */
	if (series->n_departures > 1)
		series->subject.known_ns = known_ns;
}

void series_add(struct series *series, const struct tick_group *ticks, int64_t shift_ns)
{
	const struct events *whole = ticks->whole;
	const int64_t start_ns = MAX(whole->start_ns + shift_ns, 0);
	float n_high = 0;

	if (series->has_left)
		come_back(series, start_ns);
	if (whole->unit)
		series->subject.unit = whole->unit;
	if (series->is_notice)
		add_notice(series, whole, start_ns);
	for (const struct events *part = ticks->parts; part < ticks->parts + ticks->n_parts; part++) {
		n_high += spread_add(&series->spread, part);
		if (series->spread.far > 0 && part->peak > series->spread.far && !series->is_notice)
			add_outlier(series, part, MAX(part->start_ns + part->span_ns / 2 + shift_ns, 0));
		else if (part->peak > series->top && !series->quality.open)
			series->top = part->peak;
	}
	series->last_ns = MAX(series->last_ns, start_ns + whole->span_ns);
	series->span_ns = MAX(series->span_ns, whole->span_ns);
	series->count += (double)whole->count;
	onset_marks_add(&series->marks, start_ns, (float)whole->count, whole->mean);
	if (!series->is_notice)
		pulses_add(&series->pulses, &series->subject, &series->history, whole, start_ns);
	history_add(&series->history, whole, start_ns, n_high);
}

static void follow_arrival(struct series *series, int64_t end_bin)
{
	struct change *change = &series->arrival->change;
	const struct totals totals = history_totals(&series->history, change->at_ns / BIN_NS, INT64_MAX);

	change->end_ns = series->last_ns;
	change->after.value =
		totals.count * NS_PER_S / (double)MAX(series->last_ns - change->at_ns, NS_PER_S);
	record_take_note(series->arrival, &series->history);
	if (series->rate.open && !(change->flags & CHANGE_OF_SOURCE))
		record_discard(&series->arrival);
	else if (end_bin * BIN_NS - change->at_ns > 2 * ARRIVING_NS)
		record_close(&series->arrival);
}

static void follow_levels(struct series *series, int64_t end_bin)
{
	const struct level_context context = {
		&series->subject,
		&series->history,
		&series->marks,
		&series->spread,
		end_bin,
		(int)CLAMP((series->span_ns + BIN_NS * 9 / 10) / BIN_NS, 1, SMEAR_MAX),
		series->span_ns > 0,
		/* The means of runs spread more widely when the runs get smaller. */
		!series->rate.open || series->spread.n_events < 2 * series->spread.n_runs,
	};
	struct segment *rate = &series->rate.segment;

	/* A series that started brings its source's time without it. */
	if (rate->totals.n_bins == 0 && rate->first_bin < end_bin - 1)
		segment_restart(rate, &series->history, rate->first_bin, end_bin - 1);
	envelope_add(&series->envelope, end_bin - 1, history_bin(&series->history, end_bin - 1).count);
	if (series->pulses.routine) {
		record_discard(&series->rate.open);
		level_reset(&series->rate, end_bin);
	} else {
		level_advance(&series->rate, &context);
	}
	level_advance(&series->quality, &context);
	if (series->quality.open && series->outlier &&
	    series->outlier->change.at_ns < series->quality.segment.first_bin * BIN_NS + NS_PER_S)
		record_discard(&series->outlier);
	spread_advance(&series->spread, series->quality.open);
	if (end_bin <= series->history.newest_bin + SETTLING_BINS &&
	    (end_bin % SETTLING_BINS == 0 || series->spread.far == 0))
		spread_settle(&series->spread, series->quality.open);
}

void series_advance(struct series *series, int64_t end_bin)
{
	const int64_t now_ns = end_bin * BIN_NS;

	if (series->oddity && now_ns - series->oddity->change.end_ns > ODDITY_OVER_NS)
		record_close(&series->oddity);
	if (series->outlier && now_ns - series->outlier->change.end_ns > OUTLIER_JOINING_NS)
		(series->is_notice ? record_close : record_fold)(&series->outlier);
	if (series->is_notice)
		return;
	if (now_ns < series->fused_until_ns) {
		record_discard(&series->arrival);
		record_discard(&series->outlier);
		record_discard(&series->rate.open);
		record_discard(&series->quality.open);
		level_reset(&series->rate, end_bin);
		level_reset(&series->quality, end_bin);
		series->spread.far = 0;
		series->subject.known_ns = now_ns;
		return;
	}
	if (!series->has_left)
		follow_levels(series, end_bin);
	if (series->arrival)
		follow_arrival(series, end_bin);
	pulses_advance(&series->pulses, &series->subject, &series->history, now_ns);
}

void series_skip_to(struct series *series, int64_t bin)
{
	series->rate.segment.first_bin = series->quality.segment.first_bin = bin;
	series->resumed_ns = bin * BIN_NS;
}

void series_note_oddity(struct series *series, const struct odd *odd, uint32_t n_peers, int64_t shift_ns)
{
	static const enum change_kind kinds[] = {
		[ODD_FASTER] = FASTER,   [ODD_SLOWER] = SLOWER,  [ODD_HEAVIER] = HEAVIER,
		[ODD_LIGHTER] = LIGHTER, [ODD_SILENT] = STOPPED,
	};

	if (series->oddity && series->oddity->change.kind != kinds[odd->oddity])
		record_close(&series->oddity);
	if (!series->oddity)
		series->oddity =
			record_open(&series->subject, kinds[odd->oddity], MAX(odd->since_ns + shift_ns, 0));
	if (!series->oddity || series->oddity->change.end_ns == odd->last_ns + shift_ns)
		return;

	struct change *change = &series->oddity->change;

	change->n_peers = n_peers;
	change->before.value = odd->usual;
	change->after.value = odd->own;
	change->end_ns = odd->last_ns + shift_ns;
	change->earliest_ns = change->at_ns - NS_PER_S;
	record_take_note(series->oddity, &series->history);
}

void series_excuse_peak(struct series *series, float peak, int64_t since_ns)
{
	if (peak <= series->top)
		return;
	series->top = peak;
	record_discard(&series->outlier);
	subject_forget(&series->subject, OUTLIER, OUTLIER, since_ns);
}

static void close_changes(struct series *series, int64_t ns)
{
	struct level *levels[] = { &series->rate, &series->quality };

	for (size_t i = 0; i < COUNT_OF(levels); i++) {
		struct record **open = &levels[i]->open;

		if (*open && (*open)->change.at_ns + BIN_NS > ns)
			record_discard(open);
		else if (*open)
			(*open)->change.end_ns = MIN((*open)->change.end_ns, ns);
		record_fold(open);
	}
	record_close(&series->arrival);
	record_close(&series->missed);
}

void series_leave(struct series *series, int64_t ns)
{
	const struct totals last =
		history_totals(&series->history, ns / BIN_NS - DEPARTURE_BINS, ns / BIN_NS);
	/* A program that ran for a moment has only started. */
	const bool has_lasted = ns - series->first_ns > DEPARTURE_BINS * BIN_NS && last.count > 0;
	struct record *departure =
		has_lasted && !series->cog && !series->pulses.routine && ns >= series->fused_until_ns
			? record_open(&series->subject, STOPPED, ns)
			: NULL;

	if (departure) {
		departure->change.flags |= CHANGE_MINOR | CHANGE_OF_SOURCE;
		departure->change.before.value = totals_rate(&last);
		record_take_note(departure, &series->history);
	}
	record_close(&departure);
	if (series->arrival)
		follow_arrival(series, 0);
	close_changes(series, ns);
	series->has_left = true;
	series->n_departures++;
}

void series_end(struct series *series)
{
	close_changes(series, INT64_MAX);
	record_close(&series->outlier);
	record_close(&series->oddity);
	pulses_reset(&series->pulses);
	subject_release(&series->subject);
}
