#include "unit.h"

#include "base/random.h"
#include "score/recording/mix_spool.h"
#include "score/sorter.h"

#include <errno.h>
#include <stdlib.h>

static struct problem problem;

/* Everything about them follows from their number, which their count keeps. */
static struct events numbered(uint64_t number, int64_t start_ns)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789";

	return (struct events){ .type = { letters + number % 7, 1 + number % 23 },
		                .source = { letters + number % 5, number % 3 },
		                .note = { letters, number % 11 },
		                .start_ns = start_ns,
		                .count = number };
}

static void assert_sorted(struct sorter *sorter, uint64_t n_events)
{
	struct events events, last = { .start_ns = -1 };

	assert_int_equal(sorter_finish(sorter, &problem), 0);
	for (uint64_t i = 0; i < n_events; i++, last = events) {
		assert_int_equal(sorter_next(sorter, &events, &problem), 1);

		const struct events wanted = numbered(events.count, 0);

		assert_true(events.start_ns > last.start_ns ||
		            (events.start_ns == last.start_ns && events.count > last.count));
		assert_true(text_equal(events.type, wanted.type) &&
		            text_equal(events.source, wanted.source) && text_equal(events.note, wanted.note));
	}
	assert_int_equal(sorter_next(sorter, &events, &problem), 0);
	sorter_free(sorter);
}

static void any_order_comes_out_sorted_and_ties_keep_theirs(void **state)
{
	(void)state;
	for (uint64_t round = 0, seed = 1; round < 100; round++) {
		struct sorter *sorter = sorter_new(32 * 1024);
		const uint64_t n_events = round * round;
		const uint32_t jitter_ns = 1U << random_below(&seed, 16);

		for (uint64_t i = 0; i < n_events; i++) {
			const struct events events = numbered(
				i, (int64_t)((i / 8 + random_below(&seed, jitter_ns)) << round % 47));

			assert_int_equal(sorter_add(sorter, &events, &problem), 0);
		}
		assert_sorted(sorter, n_events);
	}
}

/* Returns the first error. */
static int add_many(struct sorter *sorter, int64_t step_ns)
{
	int error = 0;

	for (int64_t i = 0; i < 10000 && !error; i++) {
		const struct events events = numbered((uint64_t)i, 10000 + i * step_ns);

		error = sorter_add(sorter, &events, &problem);
	}
	return error;
}

static void only_disorder_has_a_limit(void **state)
{
	struct sorter *sorter = sorter_new(SORTER_SIZE_MIN);

	(void)state;
	assert_int_equal(add_many(sorter, 1), 0);
	assert_sorted(sorter, 10000);
	sorter = sorter_new(SORTER_SIZE_MIN);
	assert_int_equal(add_many(sorter, -1), -E2BIG);
	sorter_free(sorter);
}

static void missing_temporary_directory_is_named(void **state)
{
	struct sorter *sorter = sorter_new(SORTER_SIZE_MIN);
	struct mix_spool mixes = { 0 };

	(void)state;
	setenv("TMPDIR", TEST_DATA_DIR "/absent", 1);
	assert_int_equal(add_many(sorter, 1), -ENOENT);
	assert_non_null(strstr(problem.text, "/absent"));
	assert_int_equal(mix_spool_add(&mixes, (struct mix_start){ 0 }, text_of("[map]"), &problem), -ENOENT);
	assert_non_null(strstr(problem.text, "/absent"));
	unsetenv("TMPDIR");
	mix_spool_close(&mixes);
	sorter_free(sorter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_order_comes_out_sorted_and_ties_keep_theirs),
		cmocka_unit_test(only_disorder_has_a_limit),
		cmocka_unit_test(missing_temporary_directory_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
