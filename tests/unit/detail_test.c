#include "wire/detail.h"

#include "base/macros.h"
#include "base/random.h"
#include "tests/unit/unit.h"

static void assert_folds_to(const char *name, const char *wanted)
{
	char out[DETAIL_MAX + 1];

	out[detail_fold(text_of(name), out).length] = '\0';
	assert_string_equal(out, wanted);
}

static void ids_go_and_words_stay(void **state)
{
	(void)state;
	assert_folds_to("", "");
	assert_folds_to("GET /users/42?tab=1", "GET /users/{id}");
	assert_folds_to("/o/123e4567-e89b-12d3-a456-426614174000/items/7.json", "/o/{id}/items/{id}.json");
	assert_folds_to("/v2/utf8/facade", "/v2/utf8/facade");
	assert_folds_to("http://10.0.0.1:80/7", "http://10.0.0.1:80/{id}");
	assert_folds_to("10.0.0.1:5432", "10.0.0.1:5432");
	assert_folds_to("SELECT a / b FROM t WHERE id = ?", "SELECT a / b FROM t WHERE id = ?");
	assert_folds_to("SELECT a/b FROM t WHERE id = ? AND c", "SELECT a/b FROM t WHERE id = ? AND c");
}

/* A detail is folded again at each hop, and must stay the same one. */
static void any_ids_give_one_detail_that_folds_to_itself(void **state)
{
	static const char *const words[] = { "users", "v2", "köln", "a.b", "{id}", "2fa", "1234567x" };
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 5000; round++) {
		char names[2][2048];
		char out[3][DETAIL_MAX];
		size_t length[2] = { 0 };

		for (uint64_t n = 1 + random_below(&seed, 80); n--;) {
			const uint64_t pick = random_below(&seed, COUNT_OF(words) + 2);

			for (int i = 0; i < 2; i++) {
				char *at = names[i] + length[i];
				const unsigned id = (unsigned)random_below(&seed, 1000000);

				length[i] += (size_t)(pick < COUNT_OF(words)
				                              ? sprintf(at, "/%s", words[pick])
				                              : sprintf(at, pick % 2 ? "/%u" : "/%012x", id));
			}
		}

		const struct text folded = detail_fold((struct text){ names[0], length[0] }, out[0]);

		assert_in_range(folded.length, 1, DETAIL_MAX);
		assert_true(text_equal(folded, detail_fold((struct text){ names[1], length[1] }, out[1])));
		assert_true(text_equal(folded, detail_fold(folded, out[2])));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ids_go_and_words_stay),
		cmocka_unit_test(any_ids_give_one_detail_that_folds_to_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
