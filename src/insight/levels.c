#include "insight/levels.h"

#include "base/macros.h"
#include "insight/notable.h"

/* What moves this soon after it was first seen was only finding its level. */
#define SETTLING_S 2.5
#define SETTLING_FROM_NOTHING_S 2.0
/* A level that has held for this long is the usual one. */
#define STAYED_NS (600 * NS_PER_S)
#define SEQUEL_NS (10 * NS_PER_S)
/* A stop or a start leaves a few events on the wrong side. */
#define STOPPED_SHARE 0.02
#define NEAR_FACTOR 1.8
/* After a level has held this long, a further leap is a change of its own, and a small step is a creep. */
#define LEAP_DOUBLINGS 1.5
#define LEAP_AFTER_S 20.0
#define CREEP_AFTER_S 8.0
/* An onset may be out by as long as this many events take. */
#define ONSET_DOUBT_EVENTS 4.0

enum { BURST_BINS = 2 };

static double value_of(const struct level *level, const struct totals *totals)
{
	return level->is_of_rate ? totals_rate(totals) : totals_mean(totals);
}

static double doublings_between(const struct level *level, double a, double b)
{
	if (!level->is_of_rate)
		return fabs(a - b) * DOUBLINGS_PER_QUALITY;

	const double least = STOPPED_SHARE * MAX(a, b) + 1e-9;

	return fabs(log2(MAX(a, least) / MAX(b, least)));
}

static double high_share_of(const struct totals *totals)
{
	return totals->count > 0 ? totals->n_high / totals->count : 0;
}

/* How far from home a segment is, in the way that the change went. */
static double distance_of(const struct level *level, const struct totals *totals)
{
	return level->is_of_tail ? high_share_of(totals)
	                         : level->direction * (value_of(level, totals) - level->home);
}

void record_take_note(struct record *record, const struct history *history)
{
	const struct peak_note *note = history_note(history, record->change.at_ns);
	const float peak = note && note->ns >= record->change.at_ns ? note->peak : -1;

	if (note && peak >= record->note_peak) {
		record->note_peak = peak;
		kept_text_set(&record->change.note, (struct text){ note->bytes, note->length });
	}
}

static void take_rate(struct change *change, const struct totals *totals)
{
	const double rate = totals_rate(totals);
	const bool is_stop =
		rate < STOPPED_SHARE * change->before.value / 2 ||
		(change->kind == STOPPED && totals->count < 3 && rate < change->before.value / 4);

	change->after.value = is_stop ? 0 : rate;
	if (rate > change->before.value)
		change->kind = change->before.value > 0 ? FASTER : STARTED;
	else
		change->kind = is_stop ? STOPPED : SLOWER;
}

static void take_quality(const struct level *level, const struct spread *spread, const struct totals *totals)
{
	struct change *change = &level->open->change;
	const double step = totals_mean(totals) - level->home;
	/* The median need not have moved with the mean, but it cannot be past the highest event. */
	const struct figures estimate = { MIN(change->before.value + step,
		                              totals->peak > 0 ? totals->peak : 1),
		                          level->is_of_tail ? totals->peak : 0 };
	struct figures after = spread_figures(spread, estimate.value);
	const double median_step = level->direction * (after.value - change->before.value);

	if (after.p99 == 0)
		after.p99 = estimate.p99;

	const double p99_step = level->direction * (after.p99 - change->before.p99);
	const double least = shift_quality_step_min(change->unit);

	change->flags &= ~(unsigned)CHANGE_OF_TAIL;
	if (after.p99 > 0 && change->before.p99 > 0 && median_step < least &&
	    p99_step > MAX(3 * median_step, least))
		change->flags |= CHANGE_OF_TAIL;
	else if (median_step < fabs(step) / 2)
		after = (struct figures){ estimate.value, 0 };
	change->after = after;
}

/* A change is told by the farthest that it went. */
static void refresh(struct level *level, const struct level_context *context, const struct totals *totals,
                    int64_t end_ns)
{
	struct record *record = level->open;
	struct change *change = &record->change;

	change->end_ns = MAX(end_ns, change->at_ns);
	change->unit = context->subject->unit;
	if (distance_of(level, totals) >= level->worst && level->is_of_rate && totals->n_bins > 0)
		take_rate(change, totals);
	else if (distance_of(level, totals) >= level->worst && !level->is_of_rate && totals->count > 0)
		take_quality(level, context->spread, totals);
	record_take_note(record, context->history);
	record->is_brief_sequel &= change->end_ns - change->at_ns < SEQUEL_NS;
	change->flags |= CHANGE_MINOR;
	if (change_is_notable(change, (double)(change->at_ns - context->subject->known_ns) / NS_PER_S))
		change->flags &= ~(unsigned)CHANGE_MINOR;
}

static int64_t onset_of(const struct level *level, const struct level_context *context,
                        const struct shift *shift)
{
	const struct onset_step step = { level->is_of_rate, value_of(level, &shift->before),
		                         value_of(level, &shift->after), shift->bin * BIN_NS };

	return onset_find(context->marks, &step);
}

static void bound_onset(struct change *change, const struct level *level, const struct shift *shift,
                        int smear)
{
	const double rate = MAX(totals_rate(&shift->before), totals_rate(&shift->after));
	const double doublings =
		doublings_between(level, value_of(level, &shift->before), value_of(level, &shift->after));
	const double doubt_s = ONSET_DOUBT_EVENTS / rate * MAX(1, 16 / (doublings * doublings + 0.05));
	const int64_t doubt_ns = (int64_t)(MIN(doubt_s, 5) * NS_PER_S) + (smear - 1) * BIN_NS;

	change->earliest_ns -= shift->after.count > 0 ? doubt_ns : 0;
	change->latest_ns += shift->before.count > 0 ? doubt_ns : 0;
}

static void open_change(struct level *level, const struct level_context *context, const struct shift *shift,
                        int64_t at_ns, double home, struct figures before)
{
	const bool is_up =
		level->is_of_rate || !shift->is_of_tail ? value_of(level, &shift->after) > home : true;
	const enum change_kind kind = level->is_of_rate ? FASTER : is_up ? HEAVIER : LIGHTER;

	/* These were its first signs. */
	if (kind == HEAVIER)
		subject_forget(context->subject, OUTLIER, OUTLIER, at_ns - NS_PER_S);
	level->open = record_open(context->subject, kind, at_ns);
	if (!level->open)
		return;
	level->open->change.before = before;
	level->open->change.flags |= CHANGE_MINOR;
	bound_onset(&level->open->change, level, shift, context->smear);
	level->direction = is_up ? 1 : -1;
	level->is_of_tail = shift->is_of_tail;
	level->home = home;
	level->worst = -INFINITY;
	level->has_home = true;
	level->open->before_s = shift->before.n_bins * BIN_S;
	if (level->is_of_rate)
		take_rate(&level->open->change, &shift->after);
}

static void close_change(struct level *level, bool has_returned)
{
	if (!has_returned) {
		level->has_home = false;
		level->origin = level->home;
		level->has_origin = true;
	}
	level->open->change.flags |= has_returned ? CHANGE_RETURNED : 0;
	record_fold(&level->open);
}

static bool is_near(const struct level *level, double value, double home, double left)
{
	const double doublings = doublings_between(level, value, home);

	if (level->is_of_rate && home == 0)
		return value < 5 * STOPPED_SHARE * left;
	return doublings <= MIN(log2(NEAR_FACTOR), doublings_between(level, left, home) / 2);
}

/* Of a segment after the first of a change. */
static bool is_back_home(const struct level *level, const struct totals *totals)
{
	const double distance = distance_of(level, totals);

	if (level->is_of_tail)
		return distance < level->worst / 3;
	if (level->is_of_rate && (distance < 0 ? !shift_is_surely_not(totals, level->home)
	                                       : level->direction > 0 && distance < level->worst / 10))
		return true;
	return is_near(level, value_of(level, totals), level->home,
	               level->home + level->direction * level->worst);
}

static void shift_back(struct level *level, const struct level_context *context, const struct shift *shift,
                       int64_t at_ns)
{
	const struct change closed = level->open->change;
	const double value = value_of(level, &shift->after);
	const double farthest = level->home + level->direction * level->worst;
	const bool is_home = is_back_home(level, &shift->after);
	const bool is_beyond = !is_home && distance_of(level, &shift->after) < 0;

	if (!is_home && !is_beyond && closed.kind != STOPPED)
		return;
	close_change(level, true);
	if (is_home || (level->has_origin && is_near(level, value, level->origin, farthest)))
		return;
	open_change(level, context, shift, at_ns, level->home, closed.before);
	if (level->open)
		level->open->is_brief_sequel = true;
}

static void end_segment(struct level *level, const struct level_context *context, const struct shift *shift,
                        int64_t at_ns)
{
	struct totals ended = shift->before;

	/* The last bin of a lull may already hold the first events after it. */
	if (level->is_of_rate && level->direction < 0 && ended.n_bins > 1) {
		ended.count = MAX(ended.count - history_bin(context->history, shift->bin - 1).count, 0);
		ended.n_bins--;
	}
	refresh(level, context, &ended, at_ns);
	level->worst = MAX(level->worst, distance_of(level, &ended));
}

static void shift_further(struct level *level, const struct shift *shift)
{
	const double held_s = shift->before.n_bins * BIN_S;
	const bool is_leap = doublings_between(level, value_of(level, &shift->before),
	                                       value_of(level, &shift->after)) >= LEAP_DOUBLINGS;

	if (is_leap && held_s >= LEAP_AFTER_S) {
		close_change(level, false);
	} else if (level->is_of_tail && !shift->is_of_tail) {
		level->is_of_tail = false;
		level->worst = -INFINITY;
	} else if (!is_leap && !level->is_of_tail && held_s >= CREEP_AFTER_S) {
		level->open->change.flags |= CHANGE_GRADUAL;
	}
}

static void shift_away(struct level *level, const struct level_context *context, const struct shift *shift,
                       int64_t at_ns)
{
	const double before = value_of(level, &shift->before), after = value_of(level, &shift->after);

	if ((double)(at_ns - context->subject->known_ns) / NS_PER_S <
	    (before > 0 || !level->is_of_rate ? SETTLING_S : SETTLING_FROM_NOTHING_S))
		return;
	/* A few outliers raise the mean of their segment for a while, and its sinking back is no change. */
	if (!level->is_of_rate && level->has_home && is_near(level, after, level->home, before))
		return;
	/* The end of a change that had lasted long enough to seem usual is no fault. */
	if (level->has_origin && is_near(level, after, level->origin, before))
		level->has_origin = false;
	else if (!level->is_of_rate)
		open_change(level, context, shift, at_ns, before, spread_figures(context->spread, before));
	else if (shift->before.n_bins * BIN_S >= SETTLING_S || (!level->has_home && before == 0))
		open_change(level, context, shift, at_ns, before, (struct figures){ before, 0 });
	/* A moment's rate is not the usual one. */
	else if (level->has_home && !is_near(level, after, level->home, before) &&
	         shift_is_surely_not(&shift->after, level->home))
		open_change(level, context, shift, at_ns, level->home, (struct figures){ level->home, 0 });
}

static void take_shift(struct level *level, const struct level_context *context, const struct shift *shift)
{
	const int64_t at_ns = level->shifted_ns = onset_of(level, context, shift);

	if (level->open)
		end_segment(level, context, shift, at_ns);
	if (level->open && shift->direction != level->direction) {
		shift_back(level, context, shift, at_ns);
		return;
	}
	if (level->open)
		shift_further(level, shift);
	if (!level->open)
		shift_away(level, context, shift, at_ns);
}

/* The first figures after a shift are rough, and may turn out to be those of home. */
static bool has_come_to_nothing(const struct level *level)
{
	const struct totals *totals = &level->segment.totals;

	return !level->is_of_tail && totals->n_bins >= 2 * BINS_PER_S &&
	       (level->is_of_rate || totals->count > 0) &&
	       (distance_of(level, totals) < 0 ||
	        doublings_between(level, value_of(level, totals), level->home) < 0.25);
}

/* The first bin at the new level gives only a rough idea of that level, and so of when it began. */
static void refine_onset(struct level *level, const struct level_context *context)
{
	struct change *change = &level->open->change;
	const struct onset_step step = { level->is_of_rate, level->home,
		                         value_of(level, &level->segment.totals), change->at_ns };
	const int64_t by_ns = onset_find(context->marks, &step) - change->at_ns;

	change->at_ns += by_ns;
	change->last_at_ns += by_ns;
	change->earliest_ns += by_ns;
	change->latest_ns += by_ns;
}

static bool has_come_home(const struct level *level)
{
	const struct totals *totals = &level->segment.totals;

	return totals->n_bins >= BINS_PER_S && (level->is_of_rate || totals->count > 0) &&
	       is_back_home(level, totals);
}

static void close_late(struct level *level)
{
	level->open->change.end_ns = MAX(level->shifted_ns, level->open->change.at_ns);
	close_change(level, true);
}

/* A burst may be just strong enough for its rise to be proved, and not its fall. */
static bool close_faint_burst(struct level *level, const struct level_context *context)
{
	const int64_t end_bin = level->segment.first_bin + BURST_BINS;

	if (!level->is_of_rate || level->direction < 0 || level->worst > -INFINITY ||
	    context->end_bin != end_bin + (int64_t)2 * BINS_PER_S)
		return false;

	const struct totals burst = history_totals(context->history, level->segment.first_bin, end_bin);
	const struct totals rest = history_totals(context->history, end_bin, context->end_bin);

	if (distance_of(level, &rest) > distance_of(level, &burst) / 4 ||
	    (level->home == 0 && rest.count > 0))
		return false;
	refresh(level, context, &burst, end_bin * BIN_NS - BIN_NS);
	close_change(level, true);
	segment_restart(&level->segment, context->history, end_bin, context->end_bin);
	return true;
}

void level_advance(struct level *level, const struct level_context *context)
{
	const int64_t now_ns = context->end_bin * BIN_NS;
	const struct shift_search search = { context->history,
		                             &level->segment,
		                             context->end_bin,
		                             context->smear,
		                             level->open ? -level->direction : 0,
		                             level->open && level->is_of_tail,
		                             context->has_spans,
		                             context->has_tail };
	struct shift shift;

	segment_advance(&level->segment, context->history, context->end_bin, context->smear,
	                level->is_of_rate);
	if (level->is_of_rate
	            ? shift_find_rate(&search, &shift)
	            : shift_find_quality(&search, context->spread, context->subject->unit, &shift)) {
		take_shift(level, context, &shift);
		/* The bin that a shift cuts has some of both levels. */
		segment_restart(
			&level->segment, context->history,
			shift.bin + (shift.after.n_bins > 2 || (level->is_of_rate && shift.direction < 0)),
			context->end_bin);
		if (!level->is_of_rate) {
			spread_restart(context->spread,
			               totals_mean(shift.is_of_tail ? &context->spread->held_totals
			                                            : &level->segment.totals));
			context->spread->far = 0;
			spread_settle(context->spread, level->open);
		}
	}
	if (!level->open || close_faint_burst(level, context))
		return;
	if (level->is_of_rate && level->direction < 0 && level->worst == -INFINITY &&
	    level->segment.totals.n_bins == 2)
		refine_onset(level, context);
	refresh(level, context, &level->segment.totals, now_ns);
	if (has_come_to_nothing(level) && level->worst == -INFINITY)
		record_discard(&level->open);
	else if (level->worst > -INFINITY && has_come_home(level))
		close_late(level);
	else if (now_ns - level->segment.first_bin * BIN_NS > STAYED_NS)
		close_change(level, false);
}

void level_reset(struct level *level, int64_t first_bin)
{
	record_fold(&level->open);
	level->has_origin = false;
	level->has_home = false;
	level->segment.first_bin = first_bin;
	level->segment.totals = (struct totals){ 0 };
}
