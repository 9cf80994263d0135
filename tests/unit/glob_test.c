#include "base/glob.h"

#include "base/macros.h"
#include "base/random.h"
#include "tests/unit/unit.h"

#include <fnmatch.h>

static bool matches(const char *pattern, const char *name)
{
	return glob_match(text_of(pattern), text_of(name));
}

static void pattern_covers_the_whole_name(void **state)
{
	(void)state;
	assert_true(matches("fs.*", "fs.read.slow"));
	assert_true(matches("fs.*", "fs."));
	assert_true(matches("FS.Read", "fs.rEAD"));
	assert_false(matches("fs", "fs.read"));
	assert_false(matches("read", "fs.read"));
}

static void character_may_take_several_bytes(void **state)
{
	(void)state;
	assert_true(matches("caf?", "caf\u00e9"));
	assert_false(matches("caf??", "caf\u00e9"));
	assert_true(matches("[\u03b1-\u03c9]", "\u03bb"));
	assert_true(matches("a?z", "a\xffz"));
}

static void set_makes_special_characters_plain(void **state)
{
	(void)state;
	assert_true(matches("[*][?][[][]]", "*?[]"));
	assert_false(matches("[*]", "a"));
	assert_true(matches("[A-C]", "b"));
	assert_false(matches("[!A-C]", "b"));
	assert_false(matches("[a", "[a"));
}

/* Trying every way to share the name among the stars would never end. */
static void many_stars_are_no_trouble(void **state)
{
	char pattern[402] = { [400] = 'b' }, name[256] = "";

	(void)state;
	for (int i = 0; i < 400; i++)
		pattern[i] = i % 2 ? 'a' : '*';
	memset(name, 'a', sizeof(name) - 1);
	assert_false(matches(pattern, name));
	name[sizeof(name) - 2] = 'b';
	assert_true(matches(pattern, name));
}

static void random_patterns_agree_with_fnmatch(void **state)
{
	static const char *const pieces[] = { "a", "B", ".", "*", "*", "?", "[ab]", "[!a]", "[a-c]", "[].]" };
	uint64_t seed = 1;
	int n_matches = 0;

	(void)state;
	for (int round = 0; round < 50000; round++) {
		char pattern[64] = "", name[8] = "", *end = pattern;

		for (uint32_t i = random_below(&seed, 6); i--;)
			end = stpcpy(end, pieces[random_below(&seed, COUNT_OF(pieces))]);
		for (uint32_t i = random_below(&seed, sizeof(name)); i--;)
			name[i] = "aAbBc.]"[random_below(&seed, 7)];

		const bool expected = !fnmatch(pattern, name, FNM_CASEFOLD);

		if (matches(pattern, name) != expected)
			fail_msg("\"%s\" against \"%s\" should give %d", pattern, name, expected);
		n_matches += expected;
	}
	assert_true(n_matches > 2000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pattern_covers_the_whole_name),
		cmocka_unit_test(character_may_take_several_bytes),
		cmocka_unit_test(set_makes_special_characters_plain),
		cmocka_unit_test(many_stars_are_no_trouble),
		cmocka_unit_test(random_patterns_agree_with_fnmatch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
