#include "insight/spread.h"

#include "base/macros.h"

/* On the scale of durations, 0.068 is three times as long and 0.143 is ten times. */
#define HIGH_STEP 0.068F
#define FAR_STEP 0.143F
#define HIGH_SHARE_USUAL 0.005
/* Means that are nearer than this are the same to a person. */
#define SAME_MEAN 0.005
#define VARIANCE_MIN 1e-5
/* A float stops counting at 16 million. */
#define WEIGHT_MAX 4e6

enum {
	MEDIAN_EVENTS_MIN = 4,
	SETTLING_EVENTS_MIN = 8,
	P99_EVENTS_MIN = 100,
	HELD_BINS_MAX = 16 * BINS_PER_S,
	/* A sparse series needs longer to prove a step. */
	SPARSE_EVENTS = 16,
	SPARSE_HELD_BINS_MAX = 48 * BINS_PER_S,
};

static ALWAYS_INLINE float add(struct spread *spread, const struct events *events, uint64_t n_events)
{
	const float count = (float)n_events;
	const bool has_peak = n_events > 1 && events->peak > events->mean;
	const float rest =
		has_peak ? MAX(events->mean - (events->peak - events->mean) / (count - 1), 0) : events->mean;
	const float high = spread->high > 0 ? spread->high : INFINITY;
	const float n_high = rest > high ? count : (float)(events->peak > high);

	quantiles_add(&spread->held, rest, rest, count - (float)has_peak);
	if (has_peak)
		quantiles_add(&spread->held, events->peak, events->peak, 1);
	spread->held_totals.count += count;
	spread->held_totals.quality_sum += count * events->mean;
	spread->held_totals.n_high += n_high;
	spread->n_events += count;
	spread->n_merged += has_peak && n_events > P99_EVENTS_MIN ? count : 0;
	spread->n_runs++;
	return n_high;
}

float spread_add(struct spread *spread, const struct events *events)
{
	/* For a single tick, the compiler leaves out half of the work. */
	return events->count == 1 ? add(spread, events, 1) : add(spread, events, events->count);
}

static void take_held(struct spread *spread)
{
	quantiles_absorb(&spread->usual, &spread->held);
	spread->usual_totals.count += spread->held_totals.count;
	spread->usual_totals.quality_sum += spread->held_totals.quality_sum;
	spread->held_totals = (struct totals){ 0 };
	if (spread->usual_totals.count < WEIGHT_MAX)
		return;
	quantiles_fade(&spread->usual);
	spread->usual_totals.count /= 2;
	spread->usual_totals.quality_sum /= 2;
	spread->n_events /= 2;
	spread->n_merged /= 2;
	spread->n_runs /= 2;
}

void spread_advance(struct spread *spread, bool expects_high)
{
	struct totals *held = &spread->held_totals;

	if (held->count == 0)
		return;

	const double step = totals_mean(held) - totals_mean(&spread->usual_totals);
	const bool is_alike =
		(fabs(step) < SAME_MEAN ||
	         step * step <
	                 9 * spread->variance * (1 / held->count + 1 / MAX(spread->usual_totals.count, 1))) &&
		(expects_high || held->n_high <= HIGH_SHARE_USUAL * held->count);

	if (is_alike || spread->usual_totals.count < SETTLING_EVENTS_MIN || spread->variance == 0 ||
	    ++held->n_bins > (held->count < SPARSE_EVENTS ? SPARSE_HELD_BINS_MAX : HELD_BINS_MAX))
		take_held(spread);
}

void spread_settle(struct spread *spread, bool keeps_high)
{
	const double count = spread->usual_totals.count;
	const double mean = totals_mean(&spread->usual_totals);
	double squares = 0;

	if (count < SETTLING_EVENTS_MIN)
		return;
	for (int i = 0; i < QUANTILES_BUCKETS; i++) {
		const double weight = spread->usual.bucket[i].weight;
		const double deviations = spread->usual.bucket[i].sum - weight * mean;

		squares += weight > 0 ? deviations * deviations / weight : 0;
	}

	const float median = quantiles_at(&spread->usual, 0.5);
	const float p99 = quantiles_at(&spread->usual, 0.99);
	/* A few events may not have shown how far the rest can lie. */
	const double doubt = 1 + 20 / count;

	spread->variance = (float)(MAX(squares / count, VARIANCE_MIN) * spread->n_events / spread->n_runs);
	spread->n_settled_runs =
		MAX(spread->n_settled_runs, (float)(count * spread->n_runs / spread->n_events));
	spread->reach_down = (float)(mean - quantiles_at(&spread->usual, 0.005) - 2 * sqrt(squares / count));
	spread->reach_up = (float)(quantiles_at(&spread->usual, 0.995) - mean - 2 * sqrt(squares / count));
	spread->far = p99 + (float)(MAX(FAR_STEP, 1.5F * (p99 - median)) * doubt);
	if (!keeps_high && count >= P99_EVENTS_MIN)
		spread->high = p99 + HIGH_STEP;
}

void spread_restart(struct spread *spread, double mean)
{
	const struct totals *held = &spread->held_totals;

	if (fabs(totals_mean(held) - mean) > SAME_MEAN) {
		spread->held = (struct quantiles){ 0 };
		spread->held_totals = (struct totals){ 0 };
	}
	spread->usual = (struct quantiles){ 0 };
	spread->usual_totals = (struct totals){ 0 };
	take_held(spread);
}

struct figures spread_figures(const struct spread *spread, double mean)
{
	const double count = spread->usual_totals.count;

	if (count < MEDIAN_EVENTS_MIN)
		return (struct figures){ mean, 0 };
	return (struct figures){ quantiles_at(&spread->usual, 0.5),
		                 count < P99_EVENTS_MIN ? 0 : quantiles_at(&spread->usual, 0.99) };
}
