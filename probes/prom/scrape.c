#include "probes/prom/scrape.h"

#include "base/glob.h"
#include "base/random.h"
#include "probes/prom/buckets.h"
#include "probes/prom/layers.h"
#include "probes/prom/names.h"

#include <errno.h>

/* A series is born with its first events. One that appears with more than this has been counting unseen. */
enum { NEW_SERIES_COUNT_MAX = 1000 };

#define COUNTER_QUALITY 0.5f
/* Kernels and sums of parts let counters slip back a little. To take that for a reset would be a storm. */
#define RESET_BELOW 0.9
/* What reading the Go runtime's own figures, and being scraped, make an exporter do. */
#define SKIPPED_BY_DEFAULT "go_memstats_*,promhttp_*"

/* The adjacent lines of one histogram or summary that have the same labels. */
struct distribution {
	uint64_t hash;
	struct sample sample; /* of its first bucket */
	struct bucket buckets[BUCKETS_MAX];
	size_t n_buckets;
	double sum, sum_before;
	bool is_partial;
};

struct reading {
	struct scrape *scrape;
	struct layers layers;
	struct distribution distribution;
	bool knows_all_series;
	struct {
		struct text name;
		struct metric_unit unit;
		uint64_t hash;
		bool is_chosen, is_counter, is_gauge;
	} metric; /* the latest */
};

static bool matches(const char *globs, struct text name)
{
	for (const char *at = globs, *end; at; at = *end ? end + 1 : NULL) {
		end = strchrnul(at, ',');
		if (glob_match(text_trim((struct text){ at, (size_t)(end - at) }), name))
			return true;
	}
	return false;
}

static void begin_metric(struct reading *reading, struct text name)
{
	const struct metric_choice *choice = reading->scrape->choice;
	const char *skip = choice->skip || choice->only ? choice->skip : SKIPPED_BY_DEFAULT;

	reading->metric.name = name;
	reading->metric.unit = metric_unit_of(name);
	reading->metric.hash = random_hash(0, name.bytes, name.length);
	reading->metric.is_chosen = (!choice->only || matches(choice->only, name)) && !matches(skip, name);
	reading->metric.is_counter = matches(choice->counters, name);
	reading->metric.is_gauge = matches(choice->gauges, name);
}

/* The same in any order of the labels. */
static uint64_t hash_series(const struct reading *reading, const struct sample *sample)
{
	uint64_t hash = reading->metric.hash;

	for (const struct label *label = sample->labels; label < sample->labels + sample->n_labels; label++)
		hash += random_hash(random_hash(0, label->name.bytes, label->name.length), label->value.bytes,
		                    label->value.length);
	return hash;
}

static bool is_born(const struct reading *reading, double count)
{
	return reading->knows_all_series && count <= NEW_SERIES_COUNT_MAX;
}

static void read_counter(struct reading *reading, const struct sample *sample)
{
	const struct metric_unit unit = reading->metric.unit;
	const bool is_time = unit.unit == UNIT_DURATION;
	const double events_per_unit = is_time ? 1000 * unit.scale : unit.unit == UNIT_SIZE ? 1.0 / 1024 : 1;
	double before;

	if (sample->value < 0 || (is_time && metric_is_idle_time(sample)))
		return;

	/* Whole events of the total, so that fractions add up. The margin keeps 4.35 s from being 4,349 ms.
	 */
	const double now = floor(sample->value * events_per_unit + 1e-4);

	if (!series_exchange(reading->scrape->series, hash_series(reading, sample), now, &before))
		return;
	if (isnan(before) ? is_born(reading, now) : now < RESET_BELOW * before)
		before = 0;
	if (is_time)
		layers_add(&reading->layers, sample, now - before,
		           (float)fmin(fmax((now - before) / 1000 / reading->scrape->seconds, 0), 1),
		           UNIT_SHARE);
	else
		layers_add(&reading->layers, sample, now - before, COUNTER_QUALITY, UNIT_NONE);
}

static void end_distribution(struct reading *reading)
{
	struct distribution *distribution = &reading->distribution;
	struct bucket *buckets = distribution->buckets;
	const size_t n_buckets = distribution->is_partial ? 0 : distribution->n_buckets;
	const struct metric_unit unit = reading->metric.unit;
	double sum = distribution->sum - distribution->sum_before;
	double total = 0;
	size_t n_new = 0;
	bool has_grown = false;
	bool is_reset = false;

	for (size_t i = 0; i < n_buckets; i++) {
		total = fmax(total, buckets[i].now);
		n_new += isnan(buckets[i].before) != 0;
		has_grown |= buckets[i].now > buckets[i].before;
		is_reset |= buckets[i].now < RESET_BELOW * buckets[i].before;
	}
	if (n_new ? n_new == n_buckets && is_born(reading, total) : is_reset) {
		for (size_t i = 0; i < n_buckets; i++)
			buckets[i].before = 0;
		sum = distribution->sum;
	} else if (n_new || !has_grown) {
		return;
	}
	buckets_estimate(buckets, n_buckets, sum);
	for (size_t i = 0; i < n_buckets; i++)
		if (buckets[i].count > 0)
			layers_add(&reading->layers, &distribution->sample, buckets[i].count,
			           metric_quality(unit, buckets[i].value), unit.unit);
}

static void begin_distribution(struct reading *reading, uint64_t hash)
{
	struct distribution *distribution = &reading->distribution;

	end_distribution(reading);
	distribution->hash = hash;
	distribution->n_buckets = 0;
	distribution->sum = distribution->sum_before = NAN;
	distribution->is_partial = false;
}

/* A summary is a histogram with one bucket. Its quantiles cover minutes, and say little of this second. */
static void read_distribution(struct reading *reading, const struct sample *sample)
{
	struct distribution *distribution = &reading->distribution;
	const uint64_t hash = hash_series(reading, sample);
	const double bound = sample->part == PART_BUCKET ? sample->bound : INFINITY;
	double before;

	if (sample->part == PART_COUNT && sample->kind == METRIC_HISTOGRAM)
		return;
	if (hash != distribution->hash)
		begin_distribution(reading, hash);
	if (!series_exchange(reading->scrape->series,
	                     random_hash(hash + sample->part, (const char *)&bound, sizeof(bound)),
	                     sample->value, &before)) {
		distribution->is_partial = true;
	} else if (sample->part == PART_SUM) {
		distribution->sum = sample->value;
		distribution->sum_before = before;
	} else {
		if (!distribution->n_buckets)
			distribution->sample = *sample;
		/* Buckets are cumulative, so the last can stand for all that there is no room for. */
		distribution->n_buckets = MIN(distribution->n_buckets + 1, BUCKETS_MAX);
		distribution->buckets[distribution->n_buckets - 1] =
			(struct bucket){ .bound = bound, .now = sample->value, .before = before };
	}
}

static void read_gauge(struct reading *reading, const struct sample *sample)
{
	double before;

	if (sample->value != 0 &&
	    series_exchange(reading->scrape->series, hash_series(reading, sample), sample->value, &before))
		layers_add(&reading->layers, sample, 1, metric_quality(reading->metric.unit, sample->value),
		           reading->metric.unit.unit);
}

static void read_sample(struct reading *reading, struct sample *sample)
{
	if (!text_equal(sample->metric, reading->metric.name)) {
		begin_distribution(reading, 0);
		begin_metric(reading, sample->metric);
	}
	if (!reading->metric.is_chosen || !isfinite(sample->value) || sample->kind == METRIC_OTHER)
		return;
	if (sample->part != PART_VALUE) {
		read_distribution(reading, sample);
	} else if (sample->kind == METRIC_COUNTER || reading->metric.is_counter ||
	           (sample->kind == METRIC_UNTYPED && text_ends(sample->metric, "_total"))) {
		sample->kind = METRIC_COUNTER;
		read_counter(reading, sample);
	} else if (reading->metric.is_gauge) {
		read_gauge(reading, sample);
	}
}

int scrape_read(struct scrape *scrape)
{
	struct series_table *series = scrape->series;
	struct reading reading = { .scrape = scrape,
		                   .knows_all_series = series->n_scrapes && !series->was_ever_full };
	struct exposition exposition;
	struct sample sample;
	struct problem problem;

	exposition_init(&exposition, scrape->page);
	for (int result; (result = exposition_next(&exposition, &sample, &problem));) {
		if (result > 0) {
			scrape->n_samples++;
			read_sample(&reading, &sample);
		} else if (!scrape->n_bad_lines++) {
			scrape->first_bad_line = problem;
		}
	}
	if (scrape->n_bad_lines && !scrape->n_samples)
		return -EINVAL;
	end_distribution(&reading);
	layers_release(&reading.layers, &scrape->sink);
	scrape->has_too_many_types = reading.layers.has_too_many_types;
	scrape->has_too_many_details = reading.layers.has_too_many_details;
	scrape->has_too_many_series = series->is_full;
	series_end_scrape(series);
	return 0;
}
