#include "otlp/json.h"

#include "base/random.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <inttypes.h>

#define SPANS(spans) "{\"resourceSpans\":[{\"scopeSpans\":[{\"spans\":[" spans "]}]}]}"

/* Of the last record, only the numbers outlive the call. */
struct seen {
	size_t n_records;
	struct otlp_span span;
	struct otlp_log log;
	int64_t number;
};

static void see_span(void *context, const struct otlp_span *span)
{
	struct seen *seen = context;

	seen->n_records++;
	seen->span = *span;
	seen->number = span->attributes.length ? span->attributes.attribute[0].number : 0;
}

static void see_log(void *context, const struct otlp_log *log)
{
	struct seen *seen = context;

	seen->n_records++;
	seen->log = *log;
}

static int decode(struct text json, struct seen *seen, struct problem *problem)
{
	*seen = (struct seen){ 0 };
	return otlp_json_decode(json, &(struct otlp_sink){ see_span, see_log, seen }, problem);
}

static void every_spelling_gives_the_same_span_and_a_cut_one_gives_none(void **state)
{
	static const char *const kinds[] = { "UNSPECIFIED", "INTERNAL", "SERVER",
		                             "CLIENT",      "PRODUCER", "CONSUMER" };
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 2000; round++) {
		const uint64_t id = random_next(&seed);
		const uint64_t parent = random_next(&seed);
		const int64_t ns = (int64_t)(random_next(&seed) >> 1);
		const unsigned kind = random_below(&seed, COUNT_OF(kinds));
		const char *quote = random_below(&seed, 2) ? "\"" : "";
		const char *code = (const char *[]){ "2", "\"STATUS_CODE_ERROR\"", "1", "null" }[round % 4];
		char json[1024];
		char kind_text[32];
		struct seen seen;
		struct problem problem;

		if (random_below(&seed, 2))
			sprintf(kind_text, "%u", kind);
		else
			sprintf(kind_text, "\"SPAN_KIND_%s\"", kinds[kind]);

		const int length = sprintf(
			json,
			SPANS("{},{\"traceId\":\"%016" PRIx64 "%016" PRIX64 "\",\"spanId\":\"%016" PRIX64
		              "\","
		              "\"parentSpanId\":\"%016" PRIx64 "\",\"later\":[{\"kind\":[]}],\"kind\":%s,"
		              "\"status\":{\"code\":%s},\"endTimeUnixNano\":%s%" PRId64 "%s,\"attributes\":["
		              "{\"key\":\"b\",\"value\":{\"boolValue\":true}},"
		              "{\"key\":\"n\",\"value\":{\"intValue\":%s%" PRId64 "%s}}]}"),
			id, parent, id, parent, kind_text, code, quote, ns, quote, quote, -ns, quote);

		assert_int_equal(decode(text_of(json), &seen, &problem), 0);
		assert_int_equal(seen.n_records, 2);
		assert_int_equal(seen.span.span_id, id);
		assert_int_equal(seen.span.parent_id, parent);
		assert_int_equal(seen.span.trace_id[0], id >> 56);
		assert_int_equal(seen.span.trace_id[15], parent & 255);
		assert_int_equal(seen.span.kind, kind);
		assert_int_equal(seen.span.has_failed, round % 4 < 2);
		assert_int_equal(seen.span.end_ns, ns);
		assert_int_equal(seen.number, -ns);
		assert_int_equal(
			decode((struct text){ json, random_below(&seed, (uint32_t)length) }, &seen, &problem),
			-EINVAL);
		assert_int_equal(seen.n_records, 0);
	}
}

static void bad_data_is_refused_whole_with_its_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "[]", "a JSON object" },
		{ "{} x", "bad JSON at byte 4" },
		{ "{\"resourceLogs\":{}}", "\"resourceLogs\" must be an array" },
		{ SPANS("{},7"), "\"spans\" must be an array of objects" },
		{ SPANS("{},{\"spanId\":\"7rhUfcTgJRw=\"}"), "\"spanId\" must be 16 hex digits" },
		{ SPANS("{},{\"traceId\":\"0123456789abcdef0123456789abcdeg\"}"), "32 hex digits" },
		{ SPANS("{},{\"name\":7}"), "\"name\" must be a string" },
		{ SPANS("{},{\"kind\":true}"), "a number or a name" },
		{ SPANS("{},{\"endTimeUnixNano\":\"9223372036854775808\"}"), "a whole number" },
		{ SPANS("{},{\"endTimeUnixNano\":\"12x\"}"), "a whole number" },
		{ SPANS("{},{\"endTimeUnixNano\":1.5}"), "a whole number" },
		{ SPANS("{},{\"endTimeUnixNano\":-1}"), "after 1970" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct seen seen;
		struct problem problem;

		assert_int_equal(decode(text_of(cases[i][0]), &seen, &problem), -EINVAL);
		assert_int_equal(seen.n_records, 0);
		if (!strstr(problem.text, cases[i][1]))
			fail_msg("%s gives: %s", cases[i][0], problem.text);
	}
}

static void a_log_record_without_a_time_has_that_of_its_observer(void **state)
{
	static const char json[] =
		"{\"resourceLogs\":[{\"scopeLogs\":[{\"logRecords\":[{\"observedTimeUnixNano\":"
		"1.7e18,\"severityNumber\":\"SEVERITY_NUMBER_WARN2\"}]}]}]}";
	struct seen seen;
	struct problem problem;

	(void)state;
	assert_int_equal(decode(text_of(json), &seen, &problem), 0);
	assert_int_equal(seen.log.ns, INT64_C(1700000000000000000));
	assert_int_equal(seen.log.severity, 14);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_gives_the_same_span_and_a_cut_one_gives_none),
		cmocka_unit_test(bad_data_is_refused_whole_with_its_cause),
		cmocka_unit_test(a_log_record_without_a_time_has_that_of_its_observer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
