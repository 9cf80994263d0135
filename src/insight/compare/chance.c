#include "insight/compare/chance.h"

#include "base/macros.h"

/* The chance of any false finding in one direction, over all the tests. */
#define FALSE_SHARE 0.02
#define CORRELATION_MAX 0.6
/* No quantile of a histogram is known better than this. */
#define BUCKET_ERROR (0.1 / QUANTILES_BUCKETS)

enum { BLOCKS_MIN = 3 };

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

static struct difference difference_of(double seen, double shift, double reach)
{
	const double sure = seen * shift > 0 ? MIN(fabs(seen), fabs(shift)) - reach : 0;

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

	return difference_of(seen, shift, reach);
}

/* Relative to their mean, so that the error of the mean is that of its logarithm. */
static struct sample counts(const struct tally *tally)
{
	struct sample sample;

	for (int i = 0; i < SUMMARY_BLOCKS; i++)
		sample.value[i] = tally->block[i].count * SUMMARY_BLOCKS / tally->count;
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

	return difference_of(seen, seen, reach / M_LN2);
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
