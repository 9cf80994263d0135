#include "server/web_service/web_query.h"

#include "base/clock.h"
#include "base/random.h"
#include "tests/unit/unit.h"

#include <errno.h>

#define BODY(literal) ((struct text){ literal, sizeof(literal) - 1 })
#define GET ((struct text){ 0 })

static struct web_query query;
static struct problem problem;

/* A POST, if the body has bytes. */
static int parse_as(bool may_control, const char *path, const char *parameters, struct text body)
{
	struct web_request request = { .may_control = may_control, .is_post = body.bytes != NULL };

	snprintf(request.path, sizeof(request.path), "%s", path);
	snprintf(request.query, sizeof(request.query), "%s", parameters);
	request.body_length = text_copy(request.body, body).length;
	*problem.text = '\0';
	return web_query_parse(&query, &request, &problem);
}

static void assert_refused(const char *path, const char *parameters, struct text body, int error,
                           const char *cause)
{
	assert_int_equal(parse_as(true, path, parameters, body), error);
	if (!strstr(problem.text, cause))
		fail_msg("\"%s\" lacks \"%s\"", problem.text, cause);
}

static void bad_request_names_its_cause(void **state)
{
	char long_name[WEB_FIELD_MAX + 1];

	(void)state;
	memset(long_name, 'x', sizeof(long_name));
	assert_refused("/lane", "", GET, -ENOENT, "path");
	assert_refused("/mix/restore", "", GET, -EOPNOTSUPP, "POST");
	assert_refused("/state", "", BODY(""), -EOPNOTSUPP, "GET");
	assert_refused("/lanes", "from=1", GET, -EINVAL, "needs \"to\"");
	assert_refused("/lanes", "from=1&to=2&to=3", GET, -EINVAL, "second \"to\"");
	assert_refused("/lanes", "from=1&to=2&effect=bell", GET, -EINVAL, "no \"effect\"");
	assert_refused("/lanes", "from=2&to=2", GET, -EINVAL, "later");
	assert_refused("/lanes", "from=-1&to=2", GET, -EINVAL, "\"-1\"");
	assert_refused("/lanes", "from&to=2", GET, -EINVAL, "\"from\" takes seconds");
	assert_refused("/lanes", "from=0&to=nan", GET, -EINVAL, "\"nan\"");
	assert_refused("/what", "since=3601", GET, -EINVAL, "3600");
	assert_refused("/replay", "from=0&to=30.1", GET, -EINVAL, "30 s");
	assert_refused("/mix/mute", "", BODY("a"), -EINVAL, "2 fields");
	assert_refused("/mix/mute", "", BODY("a\0b\0"), -EINVAL, "2 fields");
	assert_refused("/mix/mute", "", BODY("\0b"), -EINVAL, "type");
	assert_refused("/mix/restore", "", BODY("a"), -EINVAL, "0 fields");
	assert_refused("/mix/channel", "", BODY("bell\0pan\0001"), -EINVAL, "\"pan\"");
	assert_refused("/mix/channel", "", BODY("bell\0db\0loud"), -EINVAL, "\"loud\"");
	assert_refused("/preset/save", "", (struct text){ long_name, sizeof(long_name) }, -EINVAL, "1023");
}

static void link_that_may_only_look_gives_no_order(void **state)
{
	(void)state;
	assert_int_equal(parse_as(false, "/mix/restore", "", BODY("")), -EACCES);
	assert_int_equal(parse_as(true, "/mix/restore", "", BODY("")), 0);
	assert_int_equal(parse_as(false, "/audition", "effect=bell", GET), 0);
}

static void any_range_comes_back(void **state)
{
	uint64_t random = 1;

	(void)state;
	for (int i = 0; i < 5000; i++) {
		const unsigned from_ms = random_below(&random, 1U << 31),
			       to_ms = from_ms + 2 + random_below(&random, 29000);
		char parameters[128];

		snprintf(parameters, sizeof(parameters), "to=%u.%03u&effect=a=b&from=%u.%03u", to_ms / 1000,
		         to_ms % 1000, from_ms / 1000, from_ms % 1000);
		assert_int_equal(parse_as(false, "/replay", parameters, GET), 0);
		assert_in_range(query.from_ns + 1, from_ms * NS_PER_MS, from_ms * NS_PER_MS + 2);
		assert_in_range(query.to_ns + 1, to_ms * NS_PER_MS, to_ms * NS_PER_MS + 2);
		assert_string_equal(query.field[0], "a=b");
	}
}

static void any_names_come_back(void **state)
{
	uint64_t random = 2;

	(void)state;
	for (int i = 0; i < 2000; i++) {
		char body[WEB_BODY_MAX], *end = body;
		const char *field[WEB_FIELDS_MAX];

		for (size_t f = 0; f < WEB_FIELDS_MAX; f++) {
			field[f] = end;
			for (size_t n = !f + random_below(&random, i % 2 ? 3 : WEB_FIELD_MAX + (f > 0)); n--;)
				*end++ = (char)(1 + random_below(&random, 255));
			*end++ = '\0';
		}
		assert_int_equal(
			parse_as(true, "/mix/remap", "", (struct text){ body, (size_t)(end - body) - 1 }), 0);
		for (size_t f = 0; f < WEB_FIELDS_MAX; f++)
			assert_string_equal(query.field[f], field[f]);
	}
}

static void any_parameters_give_a_true_range_or_a_cause(void **state)
{
	static const char *const pieces[] = {
		"from=", "&to=", "&", "=", "1", "25", ".", "-", "e9", "effect"
	};
	uint64_t random = 3;
	int n_taken = 0;

	(void)state;
	for (int i = 0; i < 20000; i++) {
		char parameters[128], *end = stpcpy(parameters, i % 2 ? "from=1&to=" : "");

		for (size_t n = random_below(&random, 7); n--;)
			end = stpcpy(end, pieces[random_below(&random, COUNT_OF(pieces))]);
		if (parse_as(false, "/lanes", parameters, GET)) {
			assert_true(*problem.text);
		} else {
			assert_true(query.from_ns >= 0 && query.from_ns < query.to_ns);
			n_taken++;
		}
	}
	assert_true(n_taken > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_request_names_its_cause),
		cmocka_unit_test(link_that_may_only_look_gives_no_order),
		cmocka_unit_test(any_range_comes_back),
		cmocka_unit_test(any_names_come_back),
		cmocka_unit_test(any_parameters_give_a_true_range_or_a_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
