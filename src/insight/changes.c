#include "insight/changes.h"

#include "base/macros.h"
#include "insight/segments.h"

#include <math.h>
#include <stdlib.h>

/* The log-likelihood ratio that a change needs. Chance reaches it about once a day in a busy cog. */
#define PROOF 16.0
/* Smaller changes are not what anybody heard. A duration tripling is 0.068 of quality. */
#define RATE_FACTOR_MIN 1.5
#define QUALITY_STEP_MIN 0.05
/* A program that waits for a processor loses part of a bin, and then catches up. */
#define BRIEF_RATE_FACTOR_MIN 4.0
#define OUTLIER_STEP_MIN 0.3
#define DOUBLINGS_PER_QUALITY 23.0
#define WEIGHT_MAX 6.0

enum { BRIEF_BINS = 2, STAGE_BINS_MAX = 16, QUALITY_BINS_MIN = 4, SAMPLES_MIN = 8, OUTLIERS_MAX = 3 };
enum { SMEAR_MAX = 4 };

const char *change_name(enum change change)
{
	static const char *const names[N_CHANGES] = { "started", "stopped", "faster", "slower",
		                                      "heavier", "lighter", "outlier" };

	return names[change];
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void sort(double *values, int n_values)
{
	qsort(values, (size_t)n_values, sizeof(*values), by_value);
}

/* The mean of squared deviations, without the largest tenth, which real changes make. */
static double usual_square(double *squares, int n_squares)
{
	const int n_kept = n_squares - 1 - n_squares / 10;
	double sum = 0;

	sort(squares, n_squares);
	for (int i = 0; i < n_kept; i++)
		sum += squares[i];
	/* That leaves 0.62 of a normal variance. */
	return sum / n_kept / 0.62;
}

/* Keeps the order of joining among those that are too small to count. */
static double capped(double difference)
{
	return difference / (1.001 + difference);
}

/* How many bins one run covers. A relay's summary fills several alike, and they are one piece of evidence. */
static int smear_of(const struct bin *bins, int n_bins)
{
	double n_looks = 0;
	int n_filled = 0;

	for (int i = 0; i < n_bins; i++) {
		n_filled += bins[i].count > 0;
		n_looks += MIN(bins[i].n_looks, 1);
	}
	return n_looks > 0 ? (int)CLAMP(round(n_filled / n_looks), 1, SMEAR_MAX) : 1;
}

/* How much more neighbouring counts differ than those of a random stream would. */
static double clumping_of(const struct bin *bins, int n_bins)
{
	const int smear = smear_of(bins, n_bins);
	double squares[HISTORY_BINS];
	int n_squares = 0;

	for (int i = smear; i < n_bins; i += smear)
		if (bins[i].count + bins[i - smear].count > 0)
			squares[n_squares++] = smear * pow(bins[i].count - bins[i - smear].count, 2) /
			                       (bins[i].count + bins[i - smear].count);
	return n_squares < SAMPLES_MIN ? 1 : fmax(usual_square(squares, n_squares), 1);
}

static double rate_difference(const struct segment *before, const struct segment *after, double clumping)
{
	const double mean = (before->sum + after->sum) / (before->length + after->length);
	const double low = MIN(segment_mean(before), segment_mean(after));
	const double high = MAX(segment_mean(before), segment_mean(after));
	const double least =
		MIN(before->length, after->length) <= BRIEF_BINS ? BRIEF_RATE_FACTOR_MIN : RATE_FACTOR_MIN;
	double evidence = 0;

	if (before->sum > 0)
		evidence += before->sum * log(segment_mean(before) / mean);
	if (after->sum > 0)
		evidence += after->sum * log(segment_mean(after) / mean);
	evidence = MAX(evidence / clumping / PROOF, 0);
	return high < least * low ? capped(evidence) : evidence;
}

static double quality_difference(const struct segment *before, const struct segment *after, double variance)
{
	const double step = segment_mean(after) - segment_mean(before);
	const double evidence =
		step * step / (2 * variance * (1.0 / before->length + 1.0 / after->length)) / PROOF;

	return fabs(step) < QUALITY_STEP_MIN || MIN(before->length, after->length) < QUALITY_BINS_MIN
	               ? capped(evidence)
	               : evidence;
}

static void offer(struct finding *best, struct finding finding)
{
	if (finding.weight > best->weight)
		*best = finding;
}

/* Past 32 times they count for less, and a thousandfold is as good as a start or a stop. */
static double weight_of_doublings(double doublings)
{
	const double knee = WEIGHT_MAX - 1;

	return doublings < knee ? doublings : fmin(knee + (doublings - knee) / knee, WEIGHT_MAX);
}

static void offer_rate(struct finding found[N_CHANGES], struct finding step)
{
	const bool is_up = step.after > step.before;
	const double low = MIN(step.before, step.after);
	const double high = MAX(step.before, step.after);
	const bool is_whole = low == 0;
	const double doublings = is_whole ? WEIGHT_MAX : weight_of_doublings(log2(high / low));

	/* Of two alike, the busier and the longer is the more noticeable. */
	step.weight = doublings + 0.05 * log2(1 + high) + 0.1 * log2(step.n_bins);
	offer(&found[is_up ? (is_whole ? STARTED : FASTER) : (is_whole ? STOPPED : SLOWER)], step);
}

static void offer_quality(struct finding found[N_CHANGES], struct finding step)
{
	step.weight = MIN(fabs(step.after - step.before) * DOUBLINGS_PER_QUALITY, WEIGHT_MAX + 1) +
	              0.1 * log2(step.n_bins);
	offer(&found[step.after > step.before ? HEAVIER : LIGHTER], step);
}

/* Whether a segment is only a stage on the way to the next. */
static bool leads_on(const struct segment *stage, bool is_up)
{
	const struct segment *next = stage + 1;

	return (segment_mean(next) > segment_mean(stage)) == is_up &&
	       stage->length <= (next->sum > 0 ? STAGE_BINS_MAX : BRIEF_BINS);
}

/* Steps in one direction are one change, from the level before them to the level after. */
static void offer_steps(const struct segment *segments, int n_segments, int first_bin, double scale,
                        void (*offer_step)(struct finding *, struct finding), struct finding found[N_CHANGES])
{
	for (int from = 0, to = 1; to < n_segments; from = to++) {
		const bool is_up = segment_mean(&segments[to]) > segment_mean(&segments[from]);

		if (segments[to].first < first_bin)
			continue;
		while (to + 1 < n_segments && leads_on(&segments[to], is_up))
			to++;
		offer_step(found, (struct finding){
					  .bin = segments[from + 1].first,
					  .n_bins = segments[to].first + segments[to].length -
		                                    segments[from + 1].first,
					  .before = scale * segment_mean(&segments[from]),
					  .after = scale * segment_mean(&segments[to]),
				  });
	}
}

/* A stop or a start cuts a bin. Its few events belong with the busy side, not with the silence. */
static void trim_silences(struct segment *segments, int n_segments, const struct bin *bins)
{
	for (int i = 0; i < n_segments; i++) {
		struct segment *segment = &segments[i];
		const double edges =
			(i ? bins[segment->first].count : 0) +
			(i + 1 < n_segments ? bins[segment->first + segment->length - 1].count : 0);

		if (segment->length > BRIEF_BINS && segment->sum <= edges * (1 + 1e-9))
			segment->sum = 0;
	}
}

static void find_rate_changes(const struct bin *bins, int n_bins, int first_bin,
                              struct finding found[N_CHANGES])
{
	struct segment segments[HISTORY_BINS];

	for (int i = 0; i < n_bins; i++)
		segments[i] = (struct segment){ .first = i, .length = 1, .sum = bins[i].count };

	const int n_segments = segments_join(segments, n_bins, rate_difference, clumping_of(bins, n_bins));

	trim_silences(segments, n_segments, bins);
	offer_steps(segments, n_segments, first_bin, 1 / BIN_S, offer_rate, found);
}

static void find_quality_changes(const struct bin *bins, int n_bins, int first_bin,
                                 struct finding found[N_CHANGES])
{
	struct segment segments[HISTORY_BINS];
	const int smear = smear_of(bins, n_bins);
	double squares[HISTORY_BINS];
	int n_values = 0;

	for (int i = 0; i < n_bins; i++)
		if (bins[i].count > 0)
			segments[n_values++] = (struct segment){ .first = i,
				                                 .length = 1,
				                                 .sum = bins[i].quality_sum / bins[i].count };

	const int n_looks = n_values / smear;

	if (n_looks < SAMPLES_MIN)
		return;
	for (int i = smear, n = 0; n < n_looks - 1; i += smear)
		squares[n++] = pow(segments[i].sum - segments[i - smear].sum, 2) / 2;

	/* Few values leave the variance in doubt, and two usual qualities would be trimmed away as changes.
	 */
	const double doubt = 1 + 10.0 / n_looks + 300.0 / (n_looks * n_looks);
	const double trimmed = usual_square(squares, n_looks - 1);
	const double variance = fmax(fmax(trimmed, squares[n_looks - 4] / 6), 1e-6) * doubt * smear;

	offer_steps(segments, segments_join(segments, n_values, quality_difference, variance), first_bin, 1,
	            offer_quality, found);
}

static void find_outlier(const struct bin *bins, int n_bins, int first_bin, struct finding *found)
{
	double peaks[HISTORY_BINS];
	struct bin whole = { 0 };
	int n_peaks = 0;
	int highest = first_bin;

	for (int i = 0; i < n_bins; i++) {
		if (bins[i].count > 0)
			peaks[n_peaks++] = bins[i].peak;
		if (i > first_bin && bins[i].peak >= bins[highest].peak)
			highest = i;
		whole.count += bins[i].count;
		whole.quality_sum += bins[i].quality_sum;
	}
	if (n_peaks < SAMPLES_MIN || highest >= n_bins)
		return;
	sort(peaks, n_peaks);

	const double high = peaks[n_peaks - 1 - MAX(n_peaks / 10, OUTLIERS_MAX)];
	const double step = bins[highest].peak - high;

	if (step >= MAX(OUTLIER_STEP_MIN, 4 * (high - peaks[n_peaks / 2])) &&
	    bins[highest].peak - peaks[n_peaks - 1 - OUTLIERS_MAX] >= OUTLIER_STEP_MIN / 2)
		*found = (struct finding){ step * WEIGHT_MAX, highest, 1, whole.quality_sum / whole.count,
			                   bins[highest].peak };
}

void changes_find(const struct bin *bins, int n_bins, int first_bin, struct finding found[N_CHANGES])
{
	memset(found, 0, N_CHANGES * sizeof(*found));
	find_rate_changes(bins, n_bins, first_bin, found);
	find_quality_changes(bins, n_bins, first_bin, found);
	find_outlier(bins, n_bins, first_bin, &found[OUTLIER]);
}
