#include "insight/notable.h"

#include "base/glob.h"
#include "base/macros.h"
#include "insight/history.h"

/* An event of a cpu type is a millisecond, and a tenth of a core is little. */
static bool is_much(const struct change *change, double seconds)
{
	const double rate = MAX(change->before.value, change->after.value);

	return change->type.length > 4 && !memcmp(change->type.bytes, "cpu.", 4) ? rate >= 100
	                                                                         : rate * seconds >= 30;
}

static bool has_risen(const struct change *change)
{
	return change->kind == STARTED || change->kind == FASTER;
}

static bool is_counter_notable(const struct change *change, bool is_rise, double seconds)
{
	/* A database's sessions are sampled ten times a second, and rare waits come and go. Only a rise to
	 * more than one session counts. */
	if (text_starts(kept_text(&change->type), "db.") && (!is_rise || change->after.value < 15))
		return false;
	return change_doublings(change) >= 3 && seconds >= 5;
}

bool change_is_notable(const struct change *change, double usual_for_s)
{
	const enum type_class class = change_type_class(kept_text(&change->type));
	const double seconds = (double)(change->end_ns - change->at_ns) / NS_PER_S;
	const double doublings = change_doublings(change);
	const bool is_rise = has_risen(change);
	const bool is_duration = change->unit == UNIT_DURATION;

	if (class == TYPE_KERNEL_COUNTER)
		return is_counter_notable(change, is_rise, seconds);
	/* An event of a wait is a millisecond, and brief waits are sampled in lumps: ask for half a thread.
	 */
	if (change_is_of_rate(change->kind) && glob_match(text_of("wait.*"), kept_text(&change->type)))
		return is_rise && change->after.value >= 500 && doublings >= 1.5 && seconds >= 1;
	/* What a healthy program uses swings with its caches and its neighbours. */
	if (class == TYPE_RESOURCE && (change_is_of_rate(change->kind) || !is_duration))
		return change_is_of_rate(change->kind) && doublings >= 3 && seconds >= 1 &&
		       is_much(change, seconds);
	if (change->kind == LIGHTER && is_duration)
		return doublings >= 2 && seconds >= 10;
	if (!change_is_of_rate(change->kind) && doublings < 0.35)
		return false;
	if (!change_is_of_rate(change->kind))
		return !is_duration || doublings >= 2 ||
		       quality_in_unit(change_figure(change, &change->after), UNIT_DURATION) >= 1e-3;
	if (class == TYPE_TROUBLE)
		return is_rise;
	/* Files, peers and functions come and go. */
	if (change->detail.length && (usual_for_s < 30 || (change->kind == STARTED && seconds < 20)))
		return false;
	return (seconds >= 20 && doublings >= 0.55) || (seconds >= 4 && doublings >= 0.85) ||
	       (seconds >= 1 && doublings >= 2) ||
	       (is_rise && doublings >= 3 && change->after.value * MAX(seconds, BIN_S) >= 50);
}
