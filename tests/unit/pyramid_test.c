#include "cli/report/pyramid.h"

#include "base/clock.h"
#include "base/random.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

enum { SECONDS = 400, MOMENT_S = 300 };

struct outcome {
	size_t size;
	double kept_s; /* of the finest level */
	bool has_moment;
};

static void read_tiles(struct outcome *outcome, char *at, const struct blocks *blocks)
{
	while ((at = strchr(at, '['))) {
		at += strspn(at, "[");

		const double from_s = strtod(at, &at) / 1000, to_s = strtod(at + 1, &at) / 1000;
		const long block = strtol(at + 1, &at, 10);

		if (block < 0)
			continue;
		assert_int_equal(blocks->block[block].place, BLOCK_LATE);
		outcome->kept_s += to_s - from_s;
		outcome->has_moment |= from_s <= MOMENT_S && MOMENT_S < to_s;
	}
}

/* A thousand events a second, in a hundred series. */
static struct outcome build(size_t budget)
{
	const struct pyramid_plan plan = { SECONDS * NS_PER_S, budget, true, 1, { MOMENT_S * NS_PER_S } };
	struct blocks blocks = { 0 };
	struct outcome outcome = { 0 };
	struct problem problem;
	struct pyramid *pyramid = pyramid_new(&plan, &blocks, &problem);
	char json[4096] = "";
	FILE *out = fmemopen(json, sizeof(json) - 1, "w");
	uint64_t random = 1;

	for (int64_t ns = 0; ns < plan.length_ns; ns += NS_PER_MS) {
		const float quality = (float)(random_next(&random) % 1000) / 1000;
		const struct events events = { .start_ns = ns, .count = 1, .mean = quality, .peak = quality };

		assert_int_equal(pyramid_add(pyramid, (uint32_t)(random_next(&random) % 100), &events), 0);
	}
	assert_int_equal(pyramid_finish(pyramid, out), 0);
	fclose(out);
	assert_non_null(strstr(json, "\"step\":0.001"));
	read_tiles(&outcome, strstr(json, "\"step\":0.001"), &blocks);
	for (size_t i = 0; i < blocks.length; i++)
		outcome.size += blocks.block[i].place == BLOCK_LEFT_OUT ? 0 : blocks.block[i].size;
	pyramid_free(pyramid);
	blocks_release(&blocks);
	return outcome;
}

static void with_room_every_millisecond_is_kept(void **state)
{
	(void)state;
	assert_float_equal(build(10 << 20).kept_s, SECONDS, 0.01);
}

static void without_room_milliseconds_are_kept_only_around_a_moment(void **state)
{
	const struct outcome outcome = build(600000);

	(void)state;
	assert_true(outcome.has_moment);
	assert_true(outcome.kept_s < SECONDS / 4.0);
	/* The two levels that are always kept take some 350 kB. */
	assert_true(outcome.size < 600000 * 3 / 2 + 400000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_room_every_millisecond_is_kept),
		cmocka_unit_test(without_room_milliseconds_are_kept_only_around_a_moment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
