#include "wire/statsd.h"

#include "base/macros.h"
#include "base/random.h"
#include "tests/unit/unit.h"

struct totals {
	int n_samples;
	double count;
	struct statsd_sample last;
};

static void add(void *context, const struct statsd_sample *sample)
{
	struct totals *totals = context;

	assert_true(sample->count >= 0 && sample->quality >= 0 && sample->quality <= 1);
	assert_in_range(sample->name.length, 1, 255);
	totals->n_samples++;
	totals->count += sample->count;
	totals->last = *sample;
}

static void lines_of_both_dialects_give_their_events(void **state)
{
	static const struct {
		const char *line;
		double count;
		float quality;
		int n_samples;
	} cases[] = {
		{ "a:3|c", 3, 0.5F, 1 },
		{ "a:-2|c|@0.1\r\n", 20, 0.5F, 1 },
		{ "a:0|c", 0, 0.5F, 1 },
		{ "a:1|c:2|c|@0.5:10000|ms", 6, 1, 3 },
		{ "a:1:2:0.001|d|@0.5|#env:prod,x", 6, 0, 3 },
		{ "a:1|ms|#k:v|@0.25|c:abc|T1700000000", 4, 3 / 7.0F, 1 },
		{ "a:-4096|g", 1, 0.5F, 1 },
		{ "a:fe80::1|s", 1, 0.5F, 1 },
		{ "_e{5,4}:title|text|#a:b\n_sc|db|0\n\na:1e3|h\n", 1, 6 / 7.0F, 1 },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct totals totals = { 0 };

		assert_int_equal(statsd_decode(text_of(cases[i].line), add, &totals), 0);
		assert_int_equal(totals.n_samples, cases[i].n_samples);
		assert_float_equal(totals.count, cases[i].count, 1e-6);
		assert_float_equal(totals.last.quality, cases[i].quality, 1e-6);
		assert_true(text_equal(totals.last.name, text_of("a")));
	}
}

static void a_bad_line_costs_only_itself(void **state)
{
	static const char *const lines[] = { "a",       "a:1",      ":1|c",        "a:|c",     "a:x|c",
		                             "a:1|q",   "a:1|c|@0", "a:1|c|@1.5",  "a:nan|ms", "a:1|c|@",
		                             "a:1:x|d", "a:1|c:2",  "a:1|c|@-0.5", "a:1e999|c" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		struct totals totals = { 0 };
		char datagram[64];

		snprintf(datagram, sizeof(datagram), "x:1|c\n%s\ny:1|c", lines[i]);
		assert_int_equal(statsd_decode(text_of(datagram), add, &totals), 1);
		assert_int_equal(totals.n_samples, 2);
	}
}

static void a_name_may_be_255_bytes_and_no_more(void **state)
{
	char line[300];

	(void)state;
	for (int length = 255; length <= 256; length++) {
		snprintf(line, sizeof(line), "%0*d:1|c", length, 0);
		assert_int_equal(statsd_decode(text_of(line), add, &(struct totals){ 0 }), length > 255);
	}
}

static void any_line_is_taken_whole_or_not_at_all_and_leaves_the_next_alone(void **state)
{
	static const char *const pieces[] = { "a",    ":", "1",  "|c", "|ms", "|",
		                              "@0.5", "#", "|s", ":2", "-",   "\xff" };
	uint64_t seed = 1;
	int n_valid = 0;

	(void)state;
	for (int round = 0; round < 50000; round++) {
		struct totals totals = { 0 };
		char datagram[64];
		char *end = stpcpy(datagram, "a:1");

		for (uint32_t n = random_below(&seed, 7); n; n--)
			end = stpcpy(end, pieces[random_below(&seed, COUNT_OF(pieces))]);
		stpcpy(end, "\nz:7|c");

		const size_t n_invalid = statsd_decode(text_of(datagram), add, &totals);

		assert_int_equal(n_invalid, totals.n_samples == 1);
		assert_true(totals.last.count == 7);
		n_valid += !n_invalid;
	}
	assert_in_range(n_valid, 1000, 49000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_of_both_dialects_give_their_events),
		cmocka_unit_test(a_bad_line_costs_only_itself),
		cmocka_unit_test(a_name_may_be_255_bytes_and_no_more),
		cmocka_unit_test(any_line_is_taken_whole_or_not_at_all_and_leaves_the_next_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
