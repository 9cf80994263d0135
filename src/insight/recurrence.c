#include "insight/recurrence.h"

#include "base/macros.h"

#include <math.h>

/* A regular one may be out by this share of its period, or by the doubt in an onset. */
#define JITTER_SHARE 0.1
#define JITTER_S 0.15
/* Short of twice the size, and three times. */
#define REGULAR_MARGIN_DOUBLINGS 0.65
#define IRREGULAR_MARGIN_DOUBLINGS 1.6
#define LENGTH_MARGIN_S 0.5
#define ROUTINE_LEAD_S 10.0
/* What comes at random, and more seldom than this, is worth hearing of each time. */
#define ROUTINE_INTERVAL_S_MAX 180.0
/* Time for it to have been found, if it came. */
#define OVERDUE_S 1.5

enum { ESTABLISHED_INTERVALS = 5, INTERVALS_REMEMBERED = 32 };

static double seconds_of(int64_t ns)
{
	return (double)ns / NS_PER_S;
}

static double jitter_of(const struct recurrence *recurrence)
{
	return MIN(JITTER_SHARE * recurrence->period_s + JITTER_S, recurrence->period_s / 6);
}

static void learn(double *mean, double *variance, double value, uint32_t n_values)
{
	const double deviation = value - *mean;

	*mean += deviation / n_values;
	*variance += (deviation * (value - *mean) - *variance) / n_values;
}

void recurrence_add(struct recurrence *recurrence, const struct occurrence *occurrence)
{
	const double interval_s = seconds_of(occurrence->at_ns - recurrence->last_ns);
	/* A turn that was missed says nothing of the period. */
	const bool is_after_miss =
		recurrence_is_established(recurrence) && interval_s > 1.5 * recurrence->period_s;

	if (!recurrence->n_times++) {
		recurrence->first_ns = recurrence->last_ns = occurrence->at_ns;
		recurrence->doublings_max = occurrence->doublings;
	} else if (interval_s > 0 && !is_after_miss) {
		recurrence->n_intervals += recurrence->n_intervals < INTERVALS_REMEMBERED;
		learn(&recurrence->period_s, &recurrence->period_variance, interval_s,
		      recurrence->n_intervals);
	}
	learn(&recurrence->doublings, &recurrence->doublings_variance, occurrence->doublings,
	      MIN(recurrence->n_times, INTERVALS_REMEMBERED));
	recurrence->first_ns = MIN(recurrence->first_ns, occurrence->at_ns);
	recurrence->last_ns = MAX(recurrence->last_ns, occurrence->at_ns);
	recurrence->seconds_max = MAX(recurrence->seconds_max, occurrence->seconds);
	recurrence->doublings_max = MAX(recurrence->doublings_max, occurrence->doublings);
}

bool recurrence_is_regular(const struct recurrence *recurrence)
{
	/* Few intervals may be alike by chance, so they have to be more so. */
	const double share = CLAMP(recurrence->n_intervals / (3.0 * ESTABLISHED_INTERVALS), 0.3, 1);

	return recurrence->n_intervals >= 2 &&
	       sqrt(recurrence->period_variance) <= share * jitter_of(recurrence);
}

bool recurrence_is_established(const struct recurrence *recurrence)
{
	return recurrence->n_intervals >= ESTABLISHED_INTERVALS && recurrence_is_regular(recurrence);
}

bool recurrence_is_on_time(const struct recurrence *recurrence, int64_t ns)
{
	return fabs(remainder(seconds_of(ns - recurrence->last_ns), recurrence->period_s)) <=
	       2 * jitter_of(recurrence);
}

bool recurrence_covers(const struct recurrence *recurrence, const struct occurrence *occurrence)
{
	const bool is_established = recurrence_is_established(recurrence);
	const double margin = is_established ? REGULAR_MARGIN_DOUBLINGS : IRREGULAR_MARGIN_DOUBLINGS;
	const double deviation = sqrt(recurrence->doublings_variance);
	/* Sizes that vary much also have long tails. */
	const double reach = deviation * (3 + 10.0 / recurrence->n_times + 4 * MIN(deviation, 1));
	const double most = is_established ? recurrence->doublings + MAX(margin, reach)
	                                   : recurrence->doublings_max + margin;

	return occurrence->doublings <= most &&
	       occurrence->seconds <= recurrence->seconds_max * exp2(margin) + LENGTH_MARGIN_S;
}

bool recurrence_is_overdue(const struct recurrence *recurrence, int64_t last_ns, int64_t now_ns)
{
	return recurrence_is_established(recurrence) &&
	       seconds_of(now_ns - last_ns) >
	               recurrence->period_s + 2 * jitter_of(recurrence) + recurrence->seconds_max + OVERDUE_S;
}

bool recurrence_is_routine(const struct recurrence *recurrence, int64_t known_ns)
{
	const double n_periods = recurrence_is_regular(recurrence) ? 2.5 : 8;

	if (!recurrence_is_regular(recurrence) && recurrence->period_s > ROUTINE_INTERVAL_S_MAX)
		return false;
	return seconds_of(recurrence->first_ns - known_ns) <=
	       n_periods * recurrence->period_s + ROUTINE_LEAD_S;
}
