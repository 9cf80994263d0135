#include "wire/statement.h"

#include "base/macros.h"
#include "base/random.h"
#include "tests/unit/unit.h"

static void assert_folds(struct text (*fold)(struct text, char[DETAIL_MAX]), const char *statement,
                         const char *wanted)
{
	char out[DETAIL_MAX + 1];

	out[fold(text_of(statement), out).length] = '\0';
	assert_string_equal(out, wanted);
}

static void literals_go_and_names_stay(void **state)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ " SELECT a1,\n\t\"b 2\" FROM t2 WHERE c = 'it''s';",
		  "SELECT a1, \"b 2\" FROM t2 WHERE c = ?" },
		{ "SET a = a + -4711, b = a - 1.5e-3, c = 0xff", "SET a = a + ?, b = a - ?, c = ?" },
		{ "a IN (1, 2, 'x') AND b IN ($1,$2)", "a IN (?) AND b IN (?)" },
		{ "VALUES (1, 'a'), (2, 'b'), (3, 'c')", "VALUES (?)" },
		{ "/* user 7 */ SELECT 1 -- it's\nFROM t", "SELECT ? FROM t" },
		{ "f(E'a\\'b') || 'c:\\' || $x$ a $$ b $x$ || $$c$$", "f(?) || ? || ? || ?" },
		{ "a = 'cut in the mid", "a = ?" },
		{ "id = 123e4567-e89b-12d3-a456-426614174000 AND b", "id = ? AND b" },
		{ "id = f23e4567-e89b-12d3-a456-426614174000 AND b", "id = ? AND b" },
		{ "a = 1-b", "a = ?-b" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_folds(statement_fold, cases[i][0], cases[i][1]);
	assert_folds(statement_fold_double_quoted, "`t 1`.a = \"x\" OR b = 'it\\'s'", "`t 1`.a = ? OR b = ?");
	assert_folds(statement_fold_double_quoted, "{\"name\":\"Ann\",\"age\":7}", "{\"name\":?,\"age\":?}");
}

static void any_literals_give_one_detail(void **state)
{
	static const char *const words[] = {
		"SELECT", "köln", "t1.a", "=", "(", ")", ",", "\"x\"", "/* c */"
	};
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 5000; round++) {
		char statements[2][4096];
		char out[2][DETAIL_MAX];
		size_t length[2] = { 0 };

		for (uint32_t n = 1 + random_below(&seed, 150); n--;) {
			const uint32_t pick = random_below(&seed, COUNT_OF(words) + 2);

			for (int i = 0; i < 2; i++) {
				char *at = statements[i] + length[i];
				const unsigned value = random_below(&seed, 1000000);

				length[i] += (size_t)(pick < COUNT_OF(words)
				                              ? sprintf(at, "%s ", words[pick])
				                              : sprintf(at, value % 2 ? "%u " : "'a''%x' ",
				                                        value));
			}
		}

		const struct text folded = statement_fold((struct text){ statements[0], length[0] }, out[0]);

		assert_true(folded.length <= DETAIL_MAX);
		assert_true(text_equal(folded,
		                       statement_fold((struct text){ statements[1], length[1] }, out[1])));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(literals_go_and_names_stay),
		cmocka_unit_test(any_literals_give_one_detail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
