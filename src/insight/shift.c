/* Each test splits the segment in two at every bin, and takes the split with the greatest log-likelihood
 * ratio. Only then is the size of the step looked at, so a hiccup cannot pass as a smaller and longer change.
 */
#include "insight/shift.h"

#include "base/macros.h"

/* Chance reaches this about once a week in a cog. */
#define PROOF 17.0
/* Qualities are seldom normal, so no one event, or one bin of a tail, proves much. */
#define EVIDENCE_PER_EVENT_MAX 4.0
#define EVIDENCE_PER_HIGH_BIN_MAX 2.5
#define HIGH_SHARE_MIN 0.001
#define TAIL_SHARE_MIN 0.015
#define TAIL_FACTOR_MIN 5.0
/* A step that ends a change need only be this share of the least one. */
#define BACK_SHARE 0.6

enum {
	LASTING_BINS = 2 * BINS_PER_S,
	NEAR_BINS = 4 * BINS_PER_S, /* searched at every bin, and the rest at every LASTING_BINS */
	FAR_BINS = 48 * BINS_PER_S,
	SEGMENT_BINS_MAX = 1200 * BINS_PER_S,
	PAIRS_REMEMBERED = 200,
};

static void learn(struct unevenness *unevenness, const struct totals *a, const struct totals *b,
                  bool is_of_rate)
{
	if (is_of_rate ? a->count + b->count < 1 : MIN(a->count, b->count) < 1)
		return;

	const double step = is_of_rate ? a->count - b->count : totals_mean(a) - totals_mean(b);
	double square = step * step / (is_of_rate ? a->count + b->count : 1 / a->count + 1 / b->count);

	for (size_t i = 0; i < COUNT_OF(unevenness->largest); i++) {
		const double kept = unevenness->largest[i] * (1 - 1.0 / PAIRS_REMEMBERED);

		unevenness->largest[i] = MAX(kept, square);
		square = MIN(kept, square);
	}
	unevenness->n_pairs += unevenness->n_pairs < PAIRS_REMEMBERED;
	unevenness->variance += (square - unevenness->variance) / unevenness->n_pairs;
}

/* From blocks that are old enough for a shift in them to have been found. */
static void learn_blocks(struct unevenness *unevenness, const struct segment *segment,
                         const struct history *history, int64_t end_bin, int64_t n_bins, bool is_of_rate)
{
	const int64_t middle = end_bin - MIN(2 * n_bins + 2, 3 * BINS_PER_S) - n_bins;

	if (end_bin % n_bins || middle - n_bins < segment->first_bin || middle - n_bins > history->newest_bin)
		return;

	const struct totals a = history_totals(history, middle - n_bins, middle);
	const struct totals b = history_totals(history, middle, middle + n_bins);

	learn(unevenness, &a, &b, is_of_rate);
}

void segment_advance(struct segment *segment, const struct history *history, int64_t end_bin, int smear,
                     bool is_of_rate)
{
	struct totals *totals = &segment->totals;

	if (end_bin <= segment->first_bin)
		return;
	totals_add(totals, history_bin(history, end_bin - 1));
	learn_blocks(&segment->brief, segment, history, end_bin, smear, is_of_rate);
	learn_blocks(&segment->lasting, segment, history, end_bin, MAX(LASTING_BINS, 2 * smear), is_of_rate);
	if (totals->n_bins < SEGMENT_BINS_MAX)
		return;

	/* The older part fades, so that the slow swell of a day's traffic is no change. */
	const struct totals near = history_totals(history, end_bin - FAR_BINS, end_bin);

	totals->n_bins = (totals->n_bins + near.n_bins) / 2;
	totals->count = (totals->count + near.count) / 2;
	totals->quality_sum = (totals->quality_sum + near.quality_sum) / 2;
	totals->n_high = (totals->n_high + near.n_high) / 2;
}

void segment_restart(struct segment *segment, const struct history *history, int64_t first_bin,
                     int64_t end_bin)
{
	segment->first_bin = first_bin;
	segment->totals = history_totals(history, first_bin, end_bin);
}

/* What is surely more than the variance of independent events, and then some, since it is an estimate. */
static double excess_of(const struct unevenness *unevenness, double independent)
{
	const double n_pairs = unevenness->n_pairs;

	if (!unevenness->n_pairs)
		return 0;
	return MAX(unevenness->variance - independent * (1 + 2 / sqrt(n_pairs)), 0) * (1.5 + 8 / n_pairs);
}

struct test {
	const struct shift_search *search;
	const struct spread *spread; /* NULL for the rate */
	double independent, brief_excess, lasting_excess;
};

static struct test test_of(const struct shift_search *search, const struct spread *spread)
{
	const double independent = spread ? spread->variance : 1;
	const double brief = excess_of(&search->segment->brief, independent);

	return (struct test){ search, spread, independent, brief,
		              MAX(excess_of(&search->segment->lasting, independent) - brief, 0) };
}

/* Real systems also wander, which a longer look averages out only slowly. */
static double variance_over(const struct test *test, double n_bins)
{
	const double length = n_bins / LASTING_BINS;

	return test->independent + test->brief_excess + test->lasting_excess * MIN(length, sqrt(length));
}

static double poisson_evidence(double a, double a_exposure, double b, double b_exposure)
{
	const double mean = (a + b) / (a_exposure + b_exposure);

	return (a > 0 ? a * log(a / a_exposure / mean) : 0) + (b > 0 ? b * log(b / b_exposure / mean) : 0);
}

static double rate_evidence(const struct test *test, const struct shift *shift)
{
	const double expected = shift->before.count * shift->after.n_bins;
	const double found = shift->after.count * shift->before.n_bins;

	if (MAX(found, expected) <= 1.2 * MIN(found, expected))
		return 0;
	return poisson_evidence(shift->before.count, shift->before.n_bins, shift->after.count,
	                        shift->after.n_bins) /
	       variance_over(test, MIN(shift->before.n_bins, shift->after.n_bins));
}

/* Without the highest event, which is for the search for outliers to judge. */
static double mean_step(const struct shift *shift)
{
	const double before = totals_mean(&shift->before);
	const double step = totals_mean(&shift->after) - before;

	if (step <= 0 || shift->after.count < 2)
		return MIN(step, 0);
	return MAX((shift->after.quality_sum - shift->after.peak) / (shift->after.count - 1) - before, 0);
}

/* By Bennett's bound, which allows for a rare and distant kind of event, such as a miss of a cache. */
static double mean_evidence(const struct test *test, const struct shift *shift)
{
	if (MIN(shift->before.count, shift->after.count) < 1)
		return 0;

	const double step = mean_step(shift);

	if (fabs(step) < BACK_SHARE * shift_quality_step_min(UNIT_DURATION))
		return 0;

	const double count = 1 / (1 / shift->before.count + 1 / shift->after.count);
	const double variance = variance_over(test, MIN(shift->before.n_bins, shift->after.n_bins));
	const double reach = MAX(step > 0 ? test->spread->reach_up : test->spread->reach_down, 1e-3);
	const double u = reach * fabs(step) / variance;

	const double evidence = count * variance / (reach * reach) * ((1 + u) * log1p(u) - u);
	/* As in Student's test, a variance from few runs proves less. */
	const double freedom = MAX(test->spread->n_settled_runs - 1, 0.1);

	return freedom / 2 * log1p(2 * evidence / freedom);
}

static double high_share(const struct totals *totals)
{
	return MAX(totals->n_high / totals->count, HIGH_SHARE_MIN);
}

static double tail_evidence(const struct test *test, const struct shift *shift)
{
	const struct totals *before = &shift->before, *after = &shift->after;

	(void)test;
	if (MIN(before->count, after->count) < 1 || before->n_high + after->n_high == 0 ||
	    MAX(high_share(before), high_share(after)) < TAIL_SHARE_MIN)
		return 0;
	return poisson_evidence(high_share(before) * before->count, before->count,
	                        high_share(after) * after->count, after->count);
}

static struct totals totals_less(const struct totals *whole, const struct totals *part)
{
	const double count = whole->count - part->count;

	/* What is left of equal sums is rounding. */
	if (count < 1e-6 * whole->count)
		return (struct totals){ .n_bins = whole->n_bins - part->n_bins };
	return (struct totals){ whole->n_bins - part->n_bins, count, whole->quality_sum - part->quality_sum,
		                MAX(whole->n_high - part->n_high, 0), 0 };
}

static ALWAYS_INLINE double search_within(const struct test *test,
                                          double (*evidence_of)(const struct test *, const struct shift *),
                                          int64_t n_bins, struct shift *best)
{
	const struct shift_search *search = test->search;
	struct shift split = { .bin = search->end_bin };
	double most = 0;

	while (split.bin - 1 > search->segment->first_bin && search->end_bin - split.bin < n_bins) {
		totals_add(&split.after, history_bin(search->history, --split.bin));
		/* Far back, every fourth split is enough to see whether any will do. */
		if (n_bins == FAR_BINS && (search->end_bin - split.bin) % 4 &&
		    search->end_bin - split.bin > NEAR_BINS)
			continue;
		split.before = totals_less(&search->segment->totals, &split.after);

		const double evidence = evidence_of(test, &split);

		if (evidence > most) {
			most = evidence;
			*best = split;
		}
	}
	return most;
}

static ALWAYS_INLINE bool find_split(const struct test *test,
                                     double (*evidence_of)(const struct test *, const struct shift *),
                                     struct shift *shift)
{
	const int64_t n_bins = test->search->end_bin % LASTING_BINS ? NEAR_BINS : FAR_BINS;

	return search_within(test, evidence_of, n_bins, shift) >= PROOF &&
	       search_within(test, evidence_of, FAR_BINS + 1, shift) >= PROOF;
}

static double share_needed(const struct shift_search *search, const struct shift *shift)
{
	return shift->direction == search->back ? BACK_SHARE : 1;
}

/* A sparse cog's silence is longer than the history by the time that it proves anything. */
static bool find_long_silence(const struct test *test, struct shift *shift)
{
	const struct shift_search *search = test->search;

	*shift = (struct shift){ .bin = MAX(search->history->newest_bin + 1, search->segment->first_bin) };
	shift->after.n_bins = (double)(search->end_bin - shift->bin);
	shift->before = totals_less(&search->segment->totals, &shift->after);
	return shift->after.n_bins > FAR_BINS && shift->before.n_bins > 0 &&
	       rate_evidence(test, shift) >= PROOF;
}

/* What starts slowly has still started with its first event. */
static void move_to_first_event(const struct shift_search *search, struct shift *shift)
{
	for (int64_t bin = shift->bin; bin >= shift->bin - NEAR_BINS; bin--) {
		const struct totals after = history_totals(search->history, bin, search->end_bin);
		const struct totals before = totals_less(&search->segment->totals, &after);

		if (before.count == 0 && before.n_bins >= 2 * (double)(shift->bin - bin)) {
			*shift = (struct shift){ bin, before, after, 1, false };
			return;
		}
	}
}

bool shift_find_rate(const struct shift_search *search, struct shift *shift)
{
	const struct test test = test_of(search, NULL);

	if (search->segment->totals.count == 0 ||
	    (!find_long_silence(&test, shift) && !find_split(&test, rate_evidence, shift)))
		return false;

	const double before = totals_rate(&shift->before), after = totals_rate(&shift->after);
	const double seconds = shift->after.n_bins * BIN_S;
	/* A program that waits for a processor loses part of a bin, and then catches up. */
	const double factor = seconds < 1 ? 4 : seconds < 3 ? 2.5 : seconds < 8 ? 1.7 : 1.5;

	shift->direction = after > before ? 1 : -1;
	if (MAX(before, after) < pow(factor, share_needed(search, shift)) * MIN(before, after) ||
	    (shift->after.n_bins < 2 * search->smear && shift->direction < 0))
		return false;
	if (shift->direction > 0)
		move_to_first_event(search, shift);
	return true;
}

bool shift_is_surely_not(const struct totals *totals, double rate)
{
	const double expected = rate * totals->n_bins * BIN_S;

	return expected == 0 || (totals->count > 0 ? totals->count * log(totals->count / expected) : 0) -
	                                        totals->count + expected >=
	                                PROOF;
}

double shift_quality_step_min(enum unit unit)
{
	/* A third as long again; or for a size, a little over twice. A bare quality may be a duration. */
	return unit == UNIT_DURATION || unit == UNIT_NONE ? 0.018 : 0.05;
}

static bool find_mean_shift(const struct test *test, enum unit unit, struct shift *shift)
{
	if (!find_split(test, mean_evidence, shift))
		return false;

	const double step = mean_step(shift);
	const double seconds = shift->after.n_bins * BIN_S;
	const struct spread *spread = test->spread;
	/* Events that come at one instant are one piece of evidence. */
	const double n_pieces =
		shift->after.count * (test->search->has_spans ? 1 : spread->n_runs / spread->n_events);

	shift->direction = step > 0 ? 1 : -1;
	return seconds >= 1 && EVIDENCE_PER_EVENT_MAX * n_pieces >= PROOF &&
	       fabs(step) >= (test->search->is_of_tail ? 1 : share_needed(test->search, shift)) *
	                             shift_quality_step_min(seconds < 3 ? UNIT_SIZE : unit);
}

static bool find_tail_shift(const struct test *test, struct shift *shift)
{
	const struct shift_search *search = test->search;
	int n_high_bins = 0;

	if (search->segment->totals.n_high < 2 || !find_split(test, tail_evidence, shift))
		return false;

	const double factor = high_share(&shift->after) / high_share(&shift->before);

	shift->direction = factor > 1 ? 1 : -1;
	shift->is_of_tail = true;
	if (factor < 1)
		return search->back < 0 && factor <= 1 / TAIL_FACTOR_MIN &&
		       shift->after.n_bins >= LASTING_BINS;
	/* One stall makes many slow events at once, and is no new tail. */
	for (int64_t bin = shift->bin; bin < search->end_bin; bin++) {
		const struct bin each = history_bin(search->history, bin);

		n_high_bins += each.n_high > 0 && each.n_high >= TAIL_SHARE_MIN * each.count;
	}
	return factor >= TAIL_FACTOR_MIN && EVIDENCE_PER_HIGH_BIN_MAX * n_high_bins >= PROOF * search->smear;
}

bool shift_find_quality(const struct shift_search *search, const struct spread *spread, enum unit unit,
                        struct shift *shift)
{
	const struct test test = test_of(search, spread);

	if (spread->variance == 0 || search->end_bin - search->history->newest_bin > NEAR_BINS)
		return false;
	return find_mean_shift(&test, unit, shift) || (search->has_tail && find_tail_shift(&test, shift));
}
