#include "wire/statsd.h"

#include "base/macros.h"
#include "base/random.h"
#include "tests/unit/unit.h"
#include "wire/statsd_gauges.h"

struct totals {
	int n_samples;
	double count;
	struct statsd_sample last;
	char name[256], tags[STATSD_TAGS_MAX + 1];
};

static void add(void *context, const struct statsd_sample *sample)
{
	struct totals *totals = context;

	assert_true(sample->count >= 0 && sample->quality >= 0 && sample->quality <= 1);
	assert_in_range(sample->name.length, 1, 255);
	totals->n_samples++;
	totals->count += sample->count;
	totals->last = *sample;
	totals->name[text_copy(totals->name, sample->name).length] = '\0';
	totals->tags[text_copy(totals->tags, sample->tags).length] = '\0';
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
		{ "a:4|m", 4, 0.5F, 1 },
		{ "datadog.dogstatsd.client.bytes_sent:900|c|#client:py\na:1|c", 1, 0.5F, 1 },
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
		assert_string_equal(totals.name, "a");
	}
}

static void names_and_tags_come_apart_in_every_dialect(void **state)
{
	static const struct {
		const char *line, *name, *tags;
		double count;
	} cases[] = {
		{ "a,host=x,env=p:1|c", "a", "env=p,host=x", 1 },
		{ "a;host=x;env=p:1|c", "a", "env=p,host=x", 1 },
		{ "a#host=x,env=p:1|c", "a", "env=p,host=x", 1 },
		{ "a.[host=x,env=p]b:1|c", "a.b", "env=p,host=x", 1 },
		{ "[host=x]a:1|c", "a", "host=x", 1 },
		{ "a:1|c|@0.5|#host:x:80,,canary|c:abc", "a", "canary,host=x:80", 2 },
		{ "a,host=x:1|c|#url=x:80", "a", "host=x,url=x:80", 1 },
		{ "a,host=x:ann|s", "a", "host=x", 1 },
		{ "a,host=db:5432:12|ms", "a", "host=db:5432", 1 },
		{ "db.host:5432:1|c", "db.host:5432", "", 1 },
		{ "db.host:5432:7|g", "db.host:5432", "", 1 },
		{ "Shop::Cart:5:12|ms", "Shop::Cart", "", 2 },
		{ "Users#show:12|ms", "Users#show", "", 1 },
		{ "Users#show,host=x:12|ms", "Users#show", "host=x", 1 },
		{ "disk[0].reads:1|c", "disk[0].reads", "", 1 },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct totals totals = { 0 };

		assert_int_equal(statsd_decode(text_of(cases[i].line), add, &totals), 0);
		assert_string_equal(totals.name, cases[i].name);
		assert_string_equal(totals.tags, cases[i].tags);
		assert_true(totals.count == cases[i].count);
	}
}

static void a_tag_that_does_not_fit_costs_only_itself(void **state)
{
	char line[2 * STATSD_TAGS_MAX];
	struct totals totals = { 0 };

	(void)state;
	snprintf(line, sizeof(line), "a,x=1,long=%0*d,y=2:1|c", STATSD_TAGS_MAX, 0);
	assert_int_equal(statsd_decode(text_of(line), add, &totals), 0);
	assert_string_equal(totals.tags, "x=1,y=2");
}

static void a_detail_ends_with_a_whole_tag(void **state)
{
	char tags[2 * DETAIL_MAX];

	(void)state;
	snprintf(tags, sizeof(tags), "a=1,b=%0*d", DETAIL_MAX, 0);
	assert_true(
		text_equal(statsd_detail(&(struct statsd_sample){ .tags = text_of(tags) }), text_of("a=1")));
}

static void a_unit_comes_from_the_metric_and_its_name(void **state)
{
	static const struct {
		const char *line;
		enum unit unit;
		float quality;
	} cases[] = {
		{ "a:1|ms", UNIT_DURATION, 3 / 7.0F },   { "a:0|ms", UNIT_DURATION, 3 / 7.0F },
		{ "a:0.00|d", UNIT_DURATION, 1 / 7.0F }, { "a.bytes:64|h", UNIT_SIZE, 0.25F },
		{ "heapBytes:64|g", UNIT_SIZE, 0.25F },  { "queue:64|g", UNIT_NONE, 0.25F },
		{ "batch.size:64|h", UNIT_NONE, 0.25F }, { "a.bytes:64|c", UNIT_NONE, 0.5F },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct totals totals = { 0 };

		assert_int_equal(statsd_decode(text_of(cases[i].line), add, &totals), 0);
		assert_int_equal(totals.last.unit, cases[i].unit);
		assert_float_equal(totals.last.quality, cases[i].quality, 1e-6);
	}
}

static void apply(void *context, const struct statsd_sample *sample)
{
	static struct statsd_gauges gauges;

	*(struct statsd_sample *)context = statsd_gauges_apply(&gauges, text_of("host"), sample);
}

static void a_sign_moves_a_gauge_and_one_at_zero_is_no_event(void **state)
{
	static const struct {
		const char *line;
		double level;
	} steps[] = {
		{ "a:4000|g", 4000 }, { "a:+97|g", 4097 },   { "a,k=v:+5|g", 5 },
		{ "a:-1|g", 4096 },   { "a:0|g", 0 },        { "a:-3|g", -3 },
		{ "a:+3|g", 0 },      { "a:-2|g|#k:v", -2 }, { "b:+0.1|g:+0.2|g:-0.3|g", 0 },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		struct statsd_sample set;

		assert_int_equal(statsd_decode(text_of(steps[i].line), apply, &set), 0);
		assert_true(set.number == steps[i].level && set.count == (steps[i].level != 0));
		assert_true((set.quality == 0.5F) == (steps[i].level == 4096));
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
	static const char *const pieces[] = { "a",  ":", "1",    "|c",  "|ms", "|", "@0.5", "#", "|s",
		                              ":2", "-", "\xff", ",k=", ";",   "[", "]",    "|g" };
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
		cmocka_unit_test(names_and_tags_come_apart_in_every_dialect),
		cmocka_unit_test(a_tag_that_does_not_fit_costs_only_itself),
		cmocka_unit_test(a_detail_ends_with_a_whole_tag),
		cmocka_unit_test(a_unit_comes_from_the_metric_and_its_name),
		cmocka_unit_test(a_sign_moves_a_gauge_and_one_at_zero_is_no_event),
		cmocka_unit_test(a_bad_line_costs_only_itself),
		cmocka_unit_test(a_name_may_be_255_bytes_and_no_more),
		cmocka_unit_test(any_line_is_taken_whole_or_not_at_all_and_leaves_the_next_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
