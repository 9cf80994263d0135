#include "patch/rules.h"

#include "tests/unit/unit.h"

#include <errno.h>

enum { NO_RULE = -2 };

static struct rules rules;
static struct problem problem;

static int clear(void **state)
{
	(void)state;
	rules.length = 0;
	return 0;
}

static int add(const char *pattern, int effect)
{
	return rules_add(&rules, text_of(pattern), &(struct mapping){ .effect = effect }, &problem);
}

static int effect_of(const char *type, const char *source)
{
	const struct rule *rule = rules_match(&rules, text_of(type), text_of(source));

	return rule ? rule->mapping.effect : NO_RULE;
}

static void last_match_wins(void **state)
{
	(void)state;
	add("fs.read", 1);
	add("fs.*", 2);
	add("*.write", 3);
	assert_int_equal(effect_of("fs.read", "a"), 2);
	assert_int_equal(effect_of("fs.write", "a"), 3);
	assert_int_equal(effect_of("net.rx", "a"), NO_RULE);
}

static void type_and_source_match_apart(void **state)
{
	(void)state;
	add("db.*@EU-*", 1);
	add("mail[@]home", 2);
	assert_int_equal(effect_of("db.query", "eu-1/api"), 1);
	assert_int_equal(effect_of("db.query", "us-1/api"), NO_RULE);
	assert_int_equal(effect_of("db.query@eu-1", "us-1/api"), NO_RULE);
	assert_int_equal(effect_of("mail@home", "a"), 2);
}

static void repeated_pattern_replaces_its_rule_and_moves_last(void **state)
{
	(void)state;
	add("fs.read", 1);
	add("*", 2);
	add(" FS.READ ", 3);
	assert_int_equal(rules.length, 2);
	assert_int_equal(effect_of("fs.read", "a"), 3);
	assert_int_equal(rules_remove(&rules, text_of("fs.Read"), &problem), 0);
	assert_int_equal(effect_of("fs.read", "a"), 2);
	assert_int_equal(rules_remove(&rules, text_of("fs.read"), &problem), -ENOENT);
}

static void bad_pattern_changes_nothing(void **state)
{
	static const char *const patterns[] = { "", "@host", "fs@", "fs.[a", "a=b", "a\nb", "#a", "a ;b" };
	char longest[RULE_PATTERN_MAX + 2] = "";

	(void)state;
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		assert_int_equal(add(patterns[i], 1), -EINVAL);
	memset(longest, 'a', RULE_PATTERN_MAX + 1);
	assert_int_equal(add(longest, 1), -ENAMETOOLONG);
	assert_int_equal(rules.length, 0);
	assert_int_equal(add(longest + 1, 1), 0);
}

static void full_table_takes_only_replacements(void **state)
{
	char pattern[16];

	(void)state;
	for (int i = 0; i < RULES_MAX; i++) {
		snprintf(pattern, sizeof(pattern), "type.%d", i);
		assert_int_equal(add(pattern, 1), 0);
	}
	assert_int_equal(add("more", 1), -ENOSPC);
	assert_non_null(strstr(problem.text, "1024"));
	assert_int_equal(add("type.0", 2), 0);
	assert_int_equal(effect_of("type.0", "a"), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(last_match_wins, clear),
		cmocka_unit_test_setup(type_and_source_match_apart, clear),
		cmocka_unit_test_setup(repeated_pattern_replaces_its_rule_and_moves_last, clear),
		cmocka_unit_test_setup(bad_pattern_changes_nothing, clear),
		cmocka_unit_test_setup(full_table_takes_only_replacements, clear),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
