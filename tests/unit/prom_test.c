#include "base/random.h"
#include "probes/prom/scrape.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <stdlib.h>

static struct series_table series;
static struct metric_choice choice;
static struct scrape scrape;
static char heard[1024];
static uint64_t n_events;

static void take(void *context, const struct events *events)
{
	const size_t length = strlen(heard);

	(void)context;
	n_events += events->count;
	snprintf(heard + length, sizeof(heard) - length, "%.*s[%.*s] %llu at %.3g;", (int)events->type.length,
	         events->type.bytes, (int)events->detail.length,
	         events->detail.length ? events->detail.bytes : "", (unsigned long long)events->count,
	         quality_in_unit(events->mean, events->unit));
}

static void end_layer(void *context)
{
	(void)context;
}

static const char *hear(const char *page)
{
	*heard = '\0';
	n_events = 0;
	scrape = (struct scrape){ .page = text_of(page),
		                  .choice = &choice,
		                  .series = &series,
		                  .seconds = 1,
		                  .sink = { take, end_layer, NULL } };
	return scrape_read(&scrape) ? scrape.first_bad_line.text : heard;
}

static int forget(void **state)
{
	(void)state;
	series_release(&series);
	series = (struct series_table){ 0 };
	choice = (struct metric_choice){ 0 };
	return 0;
}

static void a_counter_gives_its_increase_through_resets_and_absences(void **state)
{
	(void)state;
	assert_string_equal(hear("a_b_total{x=\"1\",y=\"2\"} 100"), "");
	assert_string_equal(hear("a_b_total{y=\"2\",x=\"1\"} 107"), "a.b[y=2 x=1] 7 at 0.5;");
	assert_string_equal(hear("a_b_total{x=\"1\",y=\"2\"} 106"), "");
	assert_string_equal(hear("a_b_total{x=\"1\",y=\"2\"} 3"), "a.b[x=1 y=2] 3 at 0.5;");
	assert_string_equal(hear("a_b_total{code=\"503\"} 2\nold_total 5000"), "a.b.5xx[code=503] 2 at 0.5;");
	assert_string_equal(hear("a_b_total{x=\"1\",y=\"2\"} 4\nold_total NaN"), "a.b[x=1 y=2] 1 at 0.5;");
	for (int i = 0; i < 2 * SERIES_KEPT_SCRAPES; i++)
		hear("");
	assert_int_equal(series.index.length, 0);
}

static void time_and_bytes_count_in_steps_whose_fractions_add_up(void **state)
{
	(void)state;
	hear("c_seconds_total{mode=\"user\"} 4.1\nc_seconds_total{mode=\"idle\"} 1\nrx_bytes_total 0");
	assert_string_equal(hear("c_seconds_total{mode=\"user\"} 4.35\nc_seconds_total{mode=\"idle\"} "
	                         "2\nrx_bytes_total 600"),
	                    "c.ms[mode=user] 250 at 0.25;");
	assert_string_equal(hear("rx_bytes_total 1200"), "rx.kib[] 1 at 0.5;");
}

static const char *hear_histogram(int n_fast, int n_slow, double sum)
{
	char page[512];

	snprintf(page, sizeof(page),
	         "# TYPE t_seconds histogram\nt_seconds_bucket{le=\"0.001\"} 0\nt_seconds_bucket{le=\"0.1\"} "
	         "%d\n"
	         "t_seconds_bucket{le=\"1\"} %d\nt_seconds_bucket{le=\"+Inf\"} %d\nt_seconds_sum %g\n"
	         "t_seconds_count %d\nt_seconds_created 1.7e9\n# EOF\n",
	         n_fast, n_fast, n_fast + n_slow, sum, n_fast + n_slow);
	return hear(page);
}

static void a_histogram_keeps_its_median_its_tail_and_its_sum(void **state)
{
	(void)state;
	assert_string_equal(hear_histogram(50, 0, 1), "");
	assert_string_equal(hear_histogram(150, 1, 4), "t.seconds[] 100 at 0.01;t.seconds[] 1 at 2;");
	assert_string_equal(hear_histogram(160, 1, 4.7), "t.seconds[] 10 at 0.07;");
	assert_string_equal(hear_histogram(2, 0, 0.01), "t.seconds[] 2 at 0.005;");
}

static void a_summary_gives_its_mean_and_a_gauge_must_be_asked_for(void **state)
{
	(void)state;
	choice = (struct metric_choice){ .gauges = "*_ratio,s*", .counters = "segs", .skip = "no*" };
	hear("# TYPE s_bytes summary\ns_bytes_sum 10\ns_bytes_count 1\nsegs 5\nno_total 1");
	assert_string_equal(hear("# TYPE s_bytes summary\ns_bytes{quantile=\"0.5\"} 9\ns_bytes_sum 410\n"
	                         "s_bytes_count 5\nsegs 7\nno_total 2\nfull_ratio 0.75\n"
	                         "# TYPE level_total gauge\nlevel_total 3"),
	                    "segs[] 2 at 0.5;full.ratio[] 1 at 0.75;s.bytes[] 4 at 100;");
}

static void a_bad_line_is_named_and_the_rest_are_read(void **state)
{
	(void)state;
	assert_string_equal(hear("<html>"), "line 1: no metric's name");
	hear("a_total 1");
	assert_string_equal(hear("\nb{c=\"d} 1\nb 1,5\na_total 2"), "a[] 1 at 0.5;");
	assert_int_equal(scrape.n_bad_lines, 2);
	assert_string_equal(scrape.first_bad_line.text, "line 2: a label is not NAME=\"VALUE\"");
}

static void hear_many(const char *before, const char *after, int n_series, int value)
{
	char *page = malloc((size_t)n_series * 32);

	assert_non_null(page);
	for (int i = 0, at = 0; i < n_series; i++)
		at += sprintf(page + at, "%s%d%s %d\n", before, i, after, value);
	hear(page);
	free(page);
}

static void past_the_limits_of_names_nothing_goes_uncounted(void **state)
{
	(void)state;
	for (int value = 1; value <= 2; value++)
		hear_many("m", "_total{a=\"b\"}", SCRAPE_DETAILS_MAX + 1, value);
	assert_true(scrape.has_too_many_types && scrape.has_too_many_details);
	assert_int_equal(n_events, SCRAPE_DETAILS_MAX + 1);
}

static void series_past_the_limit_are_left_out_until_there_is_room(void **state)
{
	(void)state;
	hear_many("m_total{a=\"", "\"}", SERIES_MAX + 1, 1);
	assert_true(scrape.has_too_many_series);
	assert_int_equal(series.index.length, SERIES_MAX);
	hear("new_total 1");
	assert_string_equal(hear("new_total 2"), "");
	assert_string_equal(hear("new_total 3"), "new[] 1 at 0.5;");
}

static const char *any_of(uint64_t *seed, const char *const *words, size_t n_words)
{
	return words[random_below(seed, (uint32_t)n_words)];
}

#define ANY_OF(seed, words) any_of(seed, words, COUNT_OF(words))

static void any_way_to_write_a_sample_reads_the_same(void **state)
{
	static const char *const blanks[] = { "", "", " ", "\t " };
	static const char *const pieces[] = {
		"", "a", "\\\"", "\\\\", "\\n", "}", ",", " # ", "=", "\xc3\xa9"
	};
	static const char *const starts[] = { "", TEXT_BOM_UTF8, "\r\n", "# HELP m \"{\n" };
	static const char *const ends[] = { "", "\n", "\r\n", " 1700000000\n", " # {id=\"1\"} 2\n# EOF\n" };

	(void)state;
	for (uint64_t round = 0; round < 5000; round++) {
		uint64_t seed = round;
		const size_t n_labels = random_below(&seed, 5);
		const double value = ldexp(random_unit(&seed) - 0.5, (int)random_below(&seed, 200) - 100);
		char values[4][32];
		char page[512];
		char *at = page + sprintf(page, "%sm:x{", ANY_OF(&seed, starts));
		struct exposition exposition;
		struct sample sample;
		struct problem problem;

		for (size_t i = 0; i < n_labels; i++) {
			stpcpy(stpcpy(values[i], ANY_OF(&seed, pieces)), ANY_OF(&seed, pieces));
			at = stpcpy(at, ANY_OF(&seed, blanks));
			at += sprintf(at, "k%zu%s=\"%.31s\"", i, ANY_OF(&seed, blanks), values[i]);
			at = stpcpy(at, i + 1 < n_labels || random_below(&seed, 2) ? "," : "");
		}

		const size_t open_length = (size_t)(at - page);

		sprintf(at, "} %.17g%s", value, ANY_OF(&seed, ends));
		exposition_init(&exposition, text_of(page));
		assert_int_equal(exposition_next(&exposition, &sample, &problem), 1);
		assert_true(text_equal(sample.metric, text_of("m:x")) && sample.value == value);
		assert_int_equal(sample.n_labels, n_labels);
		for (size_t i = 0; i < n_labels; i++)
			assert_true(text_equal(sample.labels[i].value, text_of(values[i])));
		assert_int_equal(exposition_next(&exposition, &sample, &problem), 0);
		exposition_init(&exposition, (struct text){ page, open_length - random_below(&seed, 3) });
		assert_int_equal(exposition_next(&exposition, &sample, &problem), -EINVAL);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_counter_gives_its_increase_through_resets_and_absences, forget),
		cmocka_unit_test_teardown(time_and_bytes_count_in_steps_whose_fractions_add_up, forget),
		cmocka_unit_test_teardown(a_histogram_keeps_its_median_its_tail_and_its_sum, forget),
		cmocka_unit_test_teardown(a_summary_gives_its_mean_and_a_gauge_must_be_asked_for, forget),
		cmocka_unit_test_teardown(a_bad_line_is_named_and_the_rest_are_read, forget),
		cmocka_unit_test_teardown(past_the_limits_of_names_nothing_goes_uncounted, forget),
		cmocka_unit_test_teardown(series_past_the_limit_are_left_out_until_there_is_room, forget),
		cmocka_unit_test(any_way_to_write_a_sample_reads_the_same),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
