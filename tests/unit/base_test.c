#include "unit.h"

#include "base/hash_table.h"
#include "base/number.h"
#include "base/random.h"
#include "net/address.h"

#include <errno.h>
#include <stdlib.h>

static void addresses_take_every_stated_form(void **state)
{
	static const struct {
		const char *string, *host;
		uint16_t port;
	} cases[] = {
		{ "9000", "", 9000 },
		{ ":9000", "", 9000 },
		{ "web-1", "web-1", EVENTS_PORT },
		{ "web-1:0", "web-1", 0 },
		{ "10.0.0.1:65535", "10.0.0.1", 65535 },
		{ "[::1]:9", "::1", 9 },
		{ "[::1]", "::1", EVENTS_PORT },
		{ "::1", "::1", EVENTS_PORT },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct address address;
		struct problem problem;

		assert_int_equal(address_parse(&address, cases[i].string, EVENTS_PORT, &problem), 0);
		assert_string_equal(address.host, cases[i].host);
		assert_int_equal(address.port, cases[i].port);
	}
}

static void bad_addresses_are_quoted_back(void **state)
{
	static const char *const cases[] = { "",
		                             "65536",
		                             "a:",
		                             "a:-1",
		                             "a:http",
		                             "[::1",
		                             "[::1]9",
		                             "[]:9",
		                             "a b",
		                             "udp://a:9",
		                             "99999999999999999999999" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct address address;
		struct problem problem;

		assert_int_equal(address_parse(&address, cases[i], EVENTS_PORT, &problem), -EINVAL);
		assert_non_null(strstr(problem.text, cases[i]));
	}
}

static struct endpoint endpoint_of(const char *string)
{
	struct address address;
	struct endpoint endpoint;
	struct problem problem;

	assert_int_equal(address_parse(&address, string, EVENTS_PORT, &problem), 0);
	assert_int_equal(address_resolve(&address, &endpoint, 1, &problem), 1);
	return endpoint;
}

static void ipv4_peer_of_an_ipv6_socket_is_ipv4(void **state)
{
	const struct endpoint loopback = endpoint_of("9"), mapped = endpoint_of("[::ffff:127.0.0.1]:8");
	const struct endpoint six = endpoint_of("::1"), remote = endpoint_of("192.0.2.1");
	char text[ENDPOINT_TEXT_SIZE];

	(void)state;
	assert_string_equal(endpoint_format(&loopback, text), "127.0.0.1:9");
	assert_string_equal(endpoint_format(&mapped, text), "127.0.0.1:8");
	assert_string_equal(endpoint_format(&six, text), "[::1]:7440");
	assert_true(endpoint_same_host(&loopback, &mapped));
	assert_false(endpoint_same_host(&loopback, &six));
	assert_true(endpoint_is_loopback(&mapped) && endpoint_is_loopback(&six));
	assert_false(endpoint_is_loopback(&remote));
}

static void numbers_are_finite_decimals_with_either_mark(void **state)
{
	static const char *const bad[] = { "",      " 1",    "1 ",    "nan", "inf", "0x10",
		                           "1e999", "1,2,3", "1.2,3", "-",   "1e" };
	double value;

	(void)state;
	assert_int_equal(number_parse(text_of("-1,5e1"), &value), 0);
	assert_true(value == -15);
	assert_int_equal(number_parse((struct text){ ".259", 3 }, &value), 0);
	assert_true(value == 0.25);
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_int_equal(number_parse(text_of(bad[i]), &value), -EINVAL);
}

static void shortening_keeps_characters_whole(void **state)
{
	static const size_t kept[] = { 0, 1, 1, 3, 3, 3, 3, 7, 7 };

	(void)state;
	for (size_t limit = 0; limit < COUNT_OF(kept); limit++)
		assert_int_equal(text_shorten(text_of("aö𝄞"), limit).length, kept[limit]);
}

static void trimming_leaves_inner_space(void **state)
{
	(void)state;
	assert_true(text_equal(text_trim(text_of(" \ta b\r\n")), text_of("a b")));
	assert_int_equal(text_trim(text_of("  ")).length, 0);
}

static void escaping_disarms_controls_and_keeps_letters(void **state)
{
	static const char *const cases[][2] = {
		{ "köln", "köln" },
		{ "\033[2J\n", "\\x1b[2J\\x0a" },
		{ "\xc2\x9b", "\\xc2\\x9b" },          /* a control character beyond ASCII */
		{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8" }, /* line separator */
		{ "\xc0\xaf", "\\xc0\\xaf" },          /* overlong */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" }, /* surrogate */
	};
	char out[32];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(text_escape(text_of(cases[i][0]), out, sizeof(out)), cases[i][1]);
	assert_string_equal(text_escape(text_of("a\nb"), out, 5), "a");
}

static void any_bytes_escape_to_text_that_needs_no_more(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 5000; seed++) {
		const uint64_t bytes[2] = { random_mix(seed), random_mix(~seed) };
		char once[TEXT_ESCAPED_SIZE(sizeof(bytes))], twice[sizeof(once)];

		text_escape((struct text){ (const char *)bytes, sizeof(bytes) }, once, sizeof(once));
		assert_true(strlen(once) >= sizeof(bytes));
		assert_null(strpbrk(once, "\033\r\n\b\177"));
		assert_string_equal(text_escape(text_of(once), twice, sizeof(twice)), once);
	}
}

static void json_strings_hold_any_bytes(void **state)
{
	char out[64] = "";
	FILE *stream = fmemopen(out, sizeof(out), "w");

	(void)state;
	text_write_json((struct text){ "\"\\\0ö\xff", 6 }, stream);
	fclose(stream);
	assert_string_equal(out, "\"\\\"\\\\\\u0000ö\\ufffd\"");
}

static void context_goes_before_the_cause_and_never_overflows(void **state)
{
	struct problem problem;

	(void)state;
	problem_set(&problem, -EINVAL, "unknown kind");
	assert_int_equal(problem_prefix(&problem, -EIO, "%s:%d: ", "night.ini", 12), -EIO);
	assert_string_equal(problem.text, "night.ini:12: unknown kind");
	problem_prefix(&problem, 0, "%1020s", "");
	assert_string_equal(problem.text + 1020, "nig");
}

static void counters_saturate(void **state)
{
	(void)state;
	assert_int_equal(saturating_add(UINT64_MAX - 2, 1), UINT64_MAX - 1);
	assert_int_equal(saturating_add(UINT64_MAX - 2, 3), UINT64_MAX);
}

static void random_numbers_fill_their_range_evenly(void **state)
{
	unsigned below[10] = { 0 }, unit[10] = { 0 };
	uint64_t seed = 0;

	(void)state;
	for (int i = 0; i < 100000; i++) {
		below[random_below(&seed, 10)]++;
		unit[(int)(random_unit(&seed) * 10)]++;
	}
	for (size_t i = 0; i < COUNT_OF(below); i++) {
		assert_in_range(below[i], 9600, 10400);
		assert_in_range(unit[i], 9600, 10400);
	}
}

struct record {
	unsigned key;
	struct hash_link link;
};

/* Three keys share each hash. */
static struct record *find_record(const struct hash_table *table, unsigned key)
{
	struct record *record = HASH_FIRST(table, struct record, random_mix(key / 3));

	while (record && record->key != key)
		record = HASH_NEXT(record, struct record);
	return record;
}

static void hash_table_finds_what_it_holds_as_it_grows(void **state)
{
	static struct record records[1000];
	bool is_held[COUNT_OF(records)] = { 0 };
	struct hash_table table = { 0 };
	uint64_t random = 1;
	size_t n_held = 0;

	(void)state;
	for (int i = 0; i < 20000; i++) {
		const unsigned key = (unsigned)random_below(&random, COUNT_OF(records));

		assert_ptr_equal(find_record(&table, key), is_held[key] ? &records[key] : NULL);
		records[key].key = key;
		if (is_held[key])
			hash_table_remove(&table, &records[key].link);
		else
			hash_table_add(&table, &records[key].link, random_mix(key / 3));
		is_held[key] = !is_held[key];
		n_held = is_held[key] ? n_held + 1 : n_held - 1;
		assert_int_equal(table.length, n_held);
		assert_true(n_held <= table.mask + 1);
	}
	hash_table_release(&table);
	assert_null(find_record(&table, 0));
}

static void lengths_of_time_take_units_and_refuse_the_rest(void **state)
{
	static const struct {
		const char *text;
		int64_t ms;
	} cases[] = { { "90s", 90000 },     { "10m", 600000 }, { "1.5h", 5400000 }, { "1h30m", 5400000 },
		      { "10 min", 600000 }, { "45", 45000 },   { "250ms", 250 },    { "", 0 },
		      { "m", 0 },           { "0s", 0 },       { "-5m", 0 },        { "1h30", 0 },
		      { "5x", 0 },          { "99999d", 0 },   { "1..2s", 0 } };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		int64_t ns = 0;

		assert_int_equal(number_parse_duration(text_of(cases[i].text), &ns),
		                 cases[i].ms ? 0 : -EINVAL);
		assert_int_equal(ns, cases[i].ms * 1000000);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lengths_of_time_take_units_and_refuse_the_rest),
		cmocka_unit_test(addresses_take_every_stated_form),
		cmocka_unit_test(bad_addresses_are_quoted_back),
		cmocka_unit_test(ipv4_peer_of_an_ipv6_socket_is_ipv4),
		cmocka_unit_test(numbers_are_finite_decimals_with_either_mark),
		cmocka_unit_test(shortening_keeps_characters_whole),
		cmocka_unit_test(trimming_leaves_inner_space),
		cmocka_unit_test(escaping_disarms_controls_and_keeps_letters),
		cmocka_unit_test(any_bytes_escape_to_text_that_needs_no_more),
		cmocka_unit_test(json_strings_hold_any_bytes),
		cmocka_unit_test(context_goes_before_the_cause_and_never_overflows),
		cmocka_unit_test(counters_saturate),
		cmocka_unit_test(hash_table_finds_what_it_holds_as_it_grows),
		cmocka_unit_test(random_numbers_fill_their_range_evenly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
