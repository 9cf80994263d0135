#include "base/clock.h"
#include "base/random.h"
#include "bus/bus.h"
#include "bus/status_log.h"
#include "tests/unit/unit.h"

#include <errno.h>

static void subject_is_the_source_in_tokens(void **state)
{
	static const char *const cases[][2] = {
		{ "web-1/nginx", "earshot.web-1.nginx" },
		{ "db.example/pg:5432", "earshot.db.example.pg:5432" },
		{ "", "earshot._" },
		{ "/a..b/", "earshot._.a._.b._" },
		{ "a b\r\n/*/>", "earshot.a_b__._._" },
		{ "caf\xc3\xa9", "earshot.caf__" },
	};
	char subject[BUS_SUBJECT_SIZE];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(bus_subject_of(text_of(cases[i][0]), subject), cases[i][1]);
}

static void any_source_has_a_safe_subject(void **state)
{
	static const char awkward[] = "./*> \t\r\n\0a";
	char source[WIRE_TEXT_MAX];
	char subject[BUS_SUBJECT_SIZE];
	struct problem problem;
	uint64_t random = 1;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		const size_t length = random_below(&random, sizeof(source) + 1);
		int n_dots = 1;

		for (size_t i = 0; i < length; i++) {
			source[i] = (char)(round % 2 ? (int)random_below(&random, 256)
			                             : awkward[random_below(&random, sizeof(awkward) - 1)]);
			n_dots += source[i] == '.' || source[i] == '/';
		}
		bus_subject_of((struct text){ source, length }, subject);
		assert_memory_equal(subject, "earshot.", 8);
		assert_null(strpbrk(subject, "*>"));
		assert_null(strstr(subject, ".."));
		for (const char *byte = subject; *byte; byte++) {
			assert_in_range(*byte, '!', '~');
			n_dots -= *byte == '.';
		}
		assert_int_equal(n_dots, 0);
		assert_int_equal(bus_check_subject(subject, &problem), 0);
	}
	memset(source, '/', sizeof(source));
	assert_int_equal(strlen(bus_subject_of((struct text){ source, sizeof(source) }, subject)),
	                 BUS_SUBJECT_SIZE - 1);
}

static void wildcards_must_be_whole_tokens(void **state)
{
	static const char *const good[] = { ">", "earshot.>", "earshot.*.nginx", "a.*.>" };
	static const char *const bad[] = { "",       "a.",   ".a",  "a..b",  "a.>.b",
		                           "a.web*", "a.>>", "a b", "a.b/c", "a\r\n" };
	char longest[BUS_SUBJECT_SIZE + 1] = "";
	struct problem problem;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(good); i++)
		assert_int_equal(bus_check_subject(good[i], &problem), 0);
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_int_equal(bus_check_subject(bad[i], &problem), -EINVAL);
	memset(longest, 'a', BUS_SUBJECT_SIZE);
	assert_int_equal(bus_check_subject(longest + 1, &problem), 0);
	assert_int_equal(bus_check_subject(longest, &problem), -EINVAL);
}

static void any_spelling_of_a_list_gives_its_nodes(void **state)
{
	static const char *const schemes[] = { "tls://", "nats://", "NATS://", "", " " };
	static const char *const hosts[] = { "nats-1.example", "127.0.0.1", "[::1]" };
	uint64_t random = 2;

	(void)state;
	for (int round = 0; round < 2000; round++) {
		const size_t n_nodes = 1 + random_below(&random, BUS_NODES_MAX + 1);
		char expected[BUS_NODES_MAX + 1][64];
		char node[BUS_NODE_TEXT_SIZE];
		char url[2048] = "";
		bool wants_tls = false;
		struct bus_nodes nodes;
		struct problem problem;

		for (size_t i = 0; i < n_nodes; i++) {
			const uint32_t scheme = random_below(&random, COUNT_OF(schemes));
			const char *host = hosts[random_below(&random, COUNT_OF(hosts))];
			const uint32_t port =
				random_below(&random, 2) ? 1 + random_below(&random, UINT16_MAX) : 0;
			const size_t used = strlen(url);

			snprintf(expected[i], sizeof(expected[i]), "%s:%u", host, port ? port : 4222);
			snprintf(url + used, sizeof(url) - used, "%s%s%.63s", i ? "," : "", schemes[scheme],
			         port ? expected[i] : host);
			wants_tls |= !scheme;
		}
		assert_int_equal(bus_nodes_parse(&nodes, url, &problem),
		                 n_nodes > BUS_NODES_MAX ? -EINVAL : 0);
		if (n_nodes > BUS_NODES_MAX)
			continue;
		assert_int_equal(nodes.length, n_nodes);
		assert_int_equal(nodes.wants_tls, wants_tls);
		for (size_t i = 0; i < n_nodes; i++)
			assert_string_equal(bus_node_format(&nodes.address[i], node), expected[i]);
	}
}

static void bad_url_is_refused_and_not_quoted(void **state)
{
	static const char *const urls[] = {
		"nats://me:sesame@host",
		"sesame@host",
		"a,tls://sesame@b",
		"me:sesame",
		"nats://me:sesame:4222",
		"host/sesame",
		"host?token=sesame",
		"ws://sesame",
		"sesame:0",
		"sesame:65536",
		"sesame,",
		"",
		"nats://",
	};
	struct problem problem;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(urls); i++) {
		if (bus_check_url(urls[i], &problem) != -EINVAL)
			fail_msg("took %s", urls[i]);
		assert_null(strstr(problem.text, "sesame"));
	}
}

static void flapping_is_told_sparingly_and_its_end_is_told(void **state)
{
	struct status_log news = { 0 };
	int n_told = 0;

	(void)state;
	for (int second = 0; second < 10 * STATUS_LOG_INTERVAL_S; second++) {
		status_log_post(&news, "flap %d", second);
		n_told += status_log_take(&news, second * NS_PER_S) != NULL;
	}
	assert_int_equal(n_told, STATUS_LOG_BURST + 9);
	status_log_post(&news, "back");
	assert_string_equal(status_log_take(&news, NS_PER_S * 10 * STATUS_LOG_INTERVAL_S), "back");
	assert_null(status_log_take(&news, NS_PER_S * 100 * STATUS_LOG_INTERVAL_S));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(subject_is_the_source_in_tokens),
		cmocka_unit_test(any_source_has_a_safe_subject),
		cmocka_unit_test(wildcards_must_be_whole_tokens),
		cmocka_unit_test(any_spelling_of_a_list_gives_its_nodes),
		cmocka_unit_test(bad_url_is_refused_and_not_quoted),
		cmocka_unit_test(flapping_is_told_sparingly_and_its_end_is_told),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
