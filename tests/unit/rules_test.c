#include "patch/preset/rules.h"

#include "base/glob.h"
#include "base/random.h"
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

static void spell(char out[static 32], uint64_t *seed, uint32_t n_choices)
{
	static const char *const pieces[] = { "a", "A", "b", "\xc3\xa9", "]", "*", "?", "[ab]", "[!]a]" };

	for (uint32_t n = 1 + random_below(seed, 5); n; n--)
		out = stpcpy(out, pieces[random_below(seed, n_choices)]);
}

static void sieve_loses_no_match(void **state)
{
	uint64_t seed = 1;
	int n_matches = 0;

	for (int i = 0; i < 100000; i++) {
		char pattern[32];
		char type[32];

		spell(pattern, &seed, 9);
		spell(type, &seed, 5);
		clear(state);
		assert_int_equal(add(pattern, 1), 0);

		const bool matches = glob_match(text_of(pattern), text_of(type));

		assert_int_equal(effect_of(type, "x"), matches ? 1 : NO_RULE);
		n_matches += matches;
	}
	assert_true(n_matches > 1000);
}

static void sieve_rules_out_a_stranger(void **state)
{
	struct glob_sieve name = { 0 };

	(void)state;
	add("*.checkout.*", 1);
	glob_sieve_add_name(&name, text_of("http.search.latency"));
	assert_false(glob_sieve_passes(&rules.rule[0].sieve, &name));
}

static int add_unit(const char *pattern, int effect, enum unit unit)
{
	return rules_add(&rules, text_of(pattern),
	                 &(struct mapping){ .effect = effect, .unit = { true, unit } }, &problem);
}

static enum unit unit_of(const char *type)
{
	return rules_unit(&rules, text_of(type), text_of("a"));
}

static void units_and_effects_leave_each_other_alone(void **state)
{
	(void)state;
	add("db.*", 1);
	add_unit("db.*", EFFECT_UNSAID, UNIT_DURATION);
	add_unit("db.rows", 2, UNIT_SIZE);
	add_unit("db.lock", EFFECT_UNSAID, UNIT_NONE);
	add("db.rows", 3);
	assert_int_equal(effect_of("db.query", "a"), 1);
	assert_int_equal(effect_of("db.rows", "a"), 3);
	assert_int_equal(unit_of("db.query"), UNIT_DURATION);
	assert_int_equal(unit_of("db.rows"), UNIT_SIZE);
	assert_int_equal(unit_of("db.lock"), UNIT_NONE);
	assert_int_equal(unit_of("fs.read"), UNIT_NONE);
	assert_int_equal(rules_remove(&rules, text_of("db.rows"), &problem), 0);
	assert_int_equal(effect_of("db.rows", "a"), 1);
	assert_int_equal(unit_of("db.rows"), UNIT_DURATION);
}

static void effect_and_unit_are_added_together_or_not_at_all(void **state)
{
	char pattern[16];

	(void)state;
	for (int i = 1; i < RULES_MAX; i++) {
		snprintf(pattern, sizeof(pattern), "t%d", i);
		add(pattern, 1);
	}
	assert_int_equal(add_unit("new", 2, UNIT_SIZE), -ENOSPC);
	assert_int_equal(effect_of("new", "a"), NO_RULE);
	assert_int_equal(add_unit("t1", 2, UNIT_SIZE), 0);
	assert_int_equal(rules.length, RULES_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(last_match_wins, clear),
		cmocka_unit_test_setup(type_and_source_match_apart, clear),
		cmocka_unit_test_setup(repeated_pattern_replaces_its_rule_and_moves_last, clear),
		cmocka_unit_test_setup(bad_pattern_changes_nothing, clear),
		cmocka_unit_test_setup(full_table_takes_only_replacements, clear),
		cmocka_unit_test_setup(sieve_loses_no_match, clear),
		cmocka_unit_test_setup(sieve_rules_out_a_stranger, clear),
		cmocka_unit_test_setup(units_and_effects_leave_each_other_alone, clear),
		cmocka_unit_test_setup(effect_and_unit_are_added_together_or_not_at_all, clear),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
