#include "insight/compare/chance.h"

#include "base/macros.h"

#include <stdlib.h>

/* The chance of any false finding in one direction, over all the tests. */
#define FALSE_SHARE 0.02
#define CORRELATION_MAX 0.6
/* No quantile of a histogram is known better than this. */
#define BUCKET_ERROR (0.1 / QUANTILES_BUCKETS)

/* A busy machine can make a few blocks this much worse. */
#define EPISODE_DOUBLINGS_CHANCE 1.0

enum { BLOCKS_MIN = 3, BLOCK_EVENTS_FEW = 4 };

/* A value for each block, or NaN. */
struct sample {
	double value[SUMMARY_BLOCKS];
};

struct estimate {
	int n;
	double mean, variance; /* of the mean */
};

double chance_deviate(size_t n_tests)
{
	/* Each test is tried in two ways. */
	const double share = FALSE_SHARE / 2 / (double)MAX(n_tests, 1);
	double z = 2;

	while (erfc(z / M_SQRT2) / 2 > share)
		z += 0.01;
	return z;
}

/* The deviate of Student's t that is as rare as z, by Wallace's approximation. */
static double student_deviate(double z, double freedom)
{
	return sqrt(freedom * expm1(z * z / (freedom - 0.5)));
}

/* Blocks that resemble their neighbours count as fewer. */
static struct estimate estimate_mean(const struct sample *sample)
{
	struct estimate estimate = { 0 };
	double squares = 0, products = 0, last = 0;

	for (int i = 0; i < SUMMARY_BLOCKS; i++)
		if (!isnan(sample->value[i]))
			estimate.mean += (sample->value[i] - estimate.mean) / ++estimate.n;
	for (int i = 0; i < SUMMARY_BLOCKS; i++) {
		const double deviation = sample->value[i] - estimate.mean;

		if (isnan(deviation))
			continue;
		squares += deviation * deviation;
		products += deviation * last;
		last = deviation;
	}
	if (squares > 0) {
		const double correlation = CLAMP(products / squares + 1.0 / estimate.n, 0, CORRELATION_MAX);

		estimate.variance =
			squares / (estimate.n - 1) / estimate.n * (1 + correlation) / (1 - correlation);
	}
	return estimate;
}

/* How far chance could move the difference of the means. A job that goes through the same phases in both runs
 * is judged better block against block, and a steady service by Welch's test. */
static double margin(const struct sample *before, const struct sample *after, double variance_min, double z,
                     double *shift)
{
	const struct estimate a = estimate_mean(before), b = estimate_mean(after);
	struct sample steps;

	*shift = b.mean - a.mean;
	if (a.n < BLOCKS_MIN || b.n < BLOCKS_MIN)
		return INFINITY;
	for (int i = 0; i < SUMMARY_BLOCKS; i++)
		steps.value[i] = after->value[i] - before->value[i];

	const struct estimate paired = estimate_mean(&steps);
	const double variance = a.variance + b.variance;
	const double freedom =
		variance > 0
			? variance * variance /
				  (a.variance * a.variance / (a.n - 1) + b.variance * b.variance / (b.n - 1))
			: a.n + b.n - 2;
	double reach = student_deviate(z, freedom) * sqrt(variance);

	if (paired.n >= BLOCKS_MIN)
		reach = fmin(reach, student_deviate(z, paired.n - 1) * sqrt(paired.variance) +
		                            fabs(paired.mean - *shift));
	return fmax(reach, z * sqrt(variance_min));
}

static int descending(const void *a, const void *b)
{
	return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* A fault in a part of one run swells that run's scatter, and so hides from margin(). This is how far several
 * of its blocks lie beyond what the other run ever comes to, upwards if way is positive. */
static double episode(const struct sample *steady, const struct sample *other, double way,
                      double deviation_min, double z)
{
	const struct estimate usual = estimate_mean(steady);
	double steps[SUMMARY_BLOCKS];
	size_t n_steps = 0;

	for (int i = 0; i < SUMMARY_BLOCKS; i++)
		if (!isnan(other->value[i]))
			steps[n_steps++] = (other->value[i] - usual.mean) * copysign(1, way);
	if (usual.n < SUMMARY_BLOCKS / 2 || n_steps < BLOCKS_MIN)
		return 0;
	qsort(steps, n_steps, sizeof(*steps), descending);
	return steps[BLOCKS_MIN - 1] - z * fmax(sqrt(usual.variance * usual.n), deviation_min);
}

static double episode_in_either(const struct sample *before, const struct sample *after, double seen,
                                double deviation_min, double z)
{
	return fmax(episode(before, after, seen, deviation_min, z),
	            episode(after, before, -seen, deviation_min, z));
}

static struct difference difference_of(double seen, double shift, double reach, double episode_size)
{
	const double steady = seen * shift > 0 ? MIN(fabs(seen), fabs(shift)) - reach : 0;
	const double sure = fmax(steady, fmin(episode_size, fabs(seen)));

	return (struct difference){ seen, sure > 0 ? copysign(sure, seen) : 0 };
}

static struct sample qualities(const struct tally *tally, enum statistic statistic)
{
	struct sample sample;

	for (int i = 0; i < SUMMARY_BLOCKS; i++)
		sample.value[i] = tally->block[i].has_figures ? tally->block[i].figure[statistic] : NAN;
	return sample;
}

struct difference chance_of_quality(const struct tally *before, const struct tally *after,
                                    enum statistic statistic, double z)
{
	const struct sample a = qualities(before, statistic), b = qualities(after, statistic);
	const double seen = after->figure[statistic] - before->figure[statistic];
	double shift;

	if (statistic == STATISTIC_P99 && MIN(before->count, after->count) < P99_EVENTS_MIN)
		return (struct difference){ seen, 0 };

	const double reach = margin(&a, &b, BUCKET_ERROR * BUCKET_ERROR, z, &shift);

	/* An episode that moves only the run's tail still moves the medians of its own blocks. */
	const struct sample medians[] = { qualities(before, STATISTIC_MEDIAN),
		                          qualities(after, STATISTIC_MEDIAN) };

	return difference_of(seen, shift, reach,
	                     episode_in_either(&medians[0], &medians[1], seen, BUCKET_ERROR, z) -
	                             EPISODE_DOUBLINGS_CHANCE / DOUBLINGS_PER_QUALITY);
}

/* Relative to their mean, so that the error of the mean is that of its logarithm. */
static struct sample counts(const struct tally *tally)
{
	struct sample sample;

	for (int i = 0; i < SUMMARY_BLOCKS; i++)
		sample.value[i] = tally->block[i].count * SUMMARY_BLOCKS / tally->count;
	return sample;
}

/* What is added keeps a few events more or less from counting as doublings. */
static struct sample count_doublings(const struct tally *tally, double scale)
{
	struct sample sample;

	for (int i = 0; i < SUMMARY_BLOCKS; i++)
		sample.value[i] = log2(tally->block[i].count * scale + BLOCK_EVENTS_FEW);
	return sample;
}

struct difference chance_of_count(const struct tally *before, const struct tally *after, double growth,
                                  double z)
{
	const struct sample a = counts(before), b = counts(after);
	const double seen = log2(after->count / before->count / growth);
	double none;
	/* Events that come at random vary at least as Poisson's do. */
	const double reach = margin(&a, &b, 1 / before->count + 1 / after->count, z, &none);

	const struct sample logs[] = { count_doublings(before, MIN(growth, 1)),
		                       count_doublings(after, MIN(1 / growth, 1)) };

	return difference_of(seen, seen, reach / M_LN2,
	                     episode_in_either(&logs[0], &logs[1], seen, 0, z) - EPISODE_DOUBLINGS_CHANCE);
}

bool chance_explains_absence(const struct tally *present, double growth, bool counts_bursts, double z)
{
	int n_blocks = 0;

	for (int i = 0; i < SUMMARY_BLOCKS; i++)
		n_blocks += present->block[i].count > 0;
	if (!counts_bursts && n_blocks * MIN(growth, 1) < BLOCKS_MIN)
		return true;
	/* The chance that every event falls in this run. */
	return pow(1 + growth, -present->count) > erfc(z / M_SQRT2) / 2;
}
