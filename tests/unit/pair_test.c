#include "probes/pair.h"

#include "base/random.h"
#include "tests/unit/unit.h"

#include <errno.h>

static void assert_reads(const char *line, const char *type, float quality)
{
	struct problem problem;
	struct pair pair;

	if (pair_parse(&pair, text_of(line), &problem))
		fail_msg("%s: %s", line, problem.text);
	assert_true(text_equal(pair.type, text_of(type)));
	assert_true(pair.quality == quality);
}

static void assert_refused(struct text line, const char *cause)
{
	struct problem problem;
	struct pair pair;

	assert_int_equal(pair_parse(&pair, line, &problem), -EINVAL);
	assert_non_null(strstr(problem.text, cause));
}

static void quality_may_be_left_out(void **state)
{
	(void)state;
	assert_reads("db.query", "db.query", 0.5F);
	assert_reads("db.query,", "db.query", 0.5F);
	assert_reads("\"two words\"", "two words", 0.5F);
}

static void blank_lines_comments_and_headings_hold_no_event(void **state)
{
	static const char *const lines[] = { "", " \t", ";;", "# db.query 1", "Type,QUALITY", "sep=;" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(lines); i++)
		assert_reads(lines[i], "", 0.5F);
}

static void bad_line_names_its_cause(void **state)
{
	(void)state;
	assert_refused(text_of("a 1.5"), "\"1.5\"");
	assert_refused(text_of("a -0.1"), "from 0 to 1");
	assert_refused(text_of("a nan"), "\"nan\"");
	assert_refused(text_of("a 0.1 0.2"), "\"0.1 0.2\"");
	assert_refused(text_of(",0.5"), "empty");
	assert_refused(text_of("\"a 0.5"), "quotation");
	assert_refused((struct text){ "a\0 \0001", 5 }, "UTF-8");
}

static void a_value_may_have_a_unit_and_a_detail(void **state)
{
	static const struct {
		const char *line, *detail;
		enum unit unit;
		double value;
	} cases[] = {
		{ "a 325ms", "", UNIT_DURATION, 0.325 },
		{ "a;1,5 s;GET /x", "GET /x", UNIT_DURATION, 1.5 },
		{ "a,4KiB,\"17\"", "17", UNIT_SIZE, 4096 },
		{ "a 35% disk 1", "disk 1", UNIT_SHARE, 0.35 },
		{ "a,0,25,size", "size", UNIT_NONE, 0.25 },
		{ "a 1 size", "size", UNIT_NONE, 1 },
		{ "a 1e-1", "", UNIT_NONE, 0.1 },
	};
	struct problem problem;
	struct pair pair;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(pair_parse(&pair, text_of(cases[i].line), &problem), 0);
		assert_int_equal(pair.unit, cases[i].unit);
		assert_true(fabs(quality_in_unit(pair.quality, pair.unit) / cases[i].value - 1) < 1e-4);
		assert_true(text_equal(pair.detail, text_of(cases[i].detail)));
	}
	assert_refused(text_of("a 3days"), "\"3days\"");
	assert_refused(text_of("a -1ms"), "\"-1ms\"");
}

static void any_spelling_reads_the_same(void **state)
{
	static const char *const starts[] = { "", "  ", "\xef\xbb\xbf" };
	static const char *const separators[] = { " ", "\t", ",", ";", " , " };
	static const char *const ends[] = { "", " ", ";;", "\r" };
	uint64_t random = 1;
	char line[64];

	(void)state;
	for (int i = 0; i < 2000; i++) {
		const char *start = starts[random_below(&random, COUNT_OF(starts))];
		const char *separator = separators[random_below(&random, COUNT_OF(separators))];
		const char *end = ends[random_below(&random, COUNT_OF(ends))];
		const char *quote = random_below(&random, 2) ? "\"" : "";
		const char point = random_below(&random, 2) ? '.' : ',';
		const uint32_t thousandths = random_below(&random, 1000);

		snprintf(line, sizeof(line), "%s%sfs.write%s%s%s0%c%03u%s%s", start, quote, quote, separator,
		         quote, point, thousandths, quote, end);
		assert_reads(line, "fs.write", (float)(thousandths / 1000.0));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quality_may_be_left_out),
		cmocka_unit_test(blank_lines_comments_and_headings_hold_no_event),
		cmocka_unit_test(bad_line_names_its_cause),
		cmocka_unit_test(a_value_may_have_a_unit_and_a_detail),
		cmocka_unit_test(any_spelling_reads_the_same),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
