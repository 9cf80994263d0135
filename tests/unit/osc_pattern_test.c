#include "osc/pattern.h"

#include "base/random.h"
#include "tests/unit/unit.h"

#include <fnmatch.h>

/* One way of choosing from each {x,y}, which the C library's matcher can then judge. */
static void choose(const char *pattern, unsigned choices, char *out)
{
	for (; *pattern; pattern++) {
		if (*pattern != '{') {
			*out++ = *pattern;
			continue;
		}
		out = stpcpy(out, choices & 1 ? "a" : "bc");
		choices >>= 1;
		pattern = strchr(pattern, '}');
	}
	*out = '\0';
}

static void agrees_with_fnmatch(void **state)
{
	static const char *const pieces[] = {
		"a", "b", "c", "*", "?", "/", "[ab]", "[!a]", "[b-c]", "{a,bc}"
	};
	uint64_t seed = 1;
	int n_matched = 0;

	(void)state;
	for (int round = 0; round < 50000; round++) {
		char pattern[64] = "/";
		char name[8] = "/";
		char *end = pattern + 1;
		bool is_expected = false;

		for (uint32_t n = random_below(&seed, 5); n; n--)
			end = stpcpy(end, pieces[random_below(&seed, 10)]);
		for (uint32_t i = 1, n = random_below(&seed, 6); i <= n; i++)
			name[i] = "abc/"[random_below(&seed, 4)];
		for (unsigned choices = 0; choices < 16; choices++) {
			char chosen[64];

			choose(pattern, choices, chosen);
			is_expected |= !fnmatch(chosen, name, FNM_PATHNAME);
		}
		if (osc_address_matches(text_of(pattern), name) != is_expected)
			fail_msg("%s against %s", pattern, name);
		n_matched += is_expected;
	}
	assert_in_range(n_matched, 1000, 49000);
}

static void the_longest_name_matches_and_a_longer_one_does_not(void **state)
{
	char name[OSC_PART_MAX + 2] = "";

	(void)state;
	memset(name, 'a', OSC_PART_MAX);
	assert_true(osc_part_matches(text_of("*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?A"), name));
	assert_false(osc_part_matches(text_of("*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?b"), name));
	name[OSC_PART_MAX] = 'a';
	assert_false(osc_part_matches(text_of("*"), name));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_fnmatch),
		cmocka_unit_test(the_longest_name_matches_and_a_longer_one_does_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
