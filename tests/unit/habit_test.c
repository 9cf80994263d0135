#include "patch/route/habit.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "tests/unit/unit.h"

#include <math.h>

struct stream {
	struct habit habit;
	uint64_t seed;
	double now_s, rate;
	double batch_s; /* if set, events come as counts */
	float quality, spread;
	unsigned clump; /* events that come at once; 0 means 1 */
	float sunk;
};

static uint64_t random_count(uint64_t *seed, double mean)
{
	double normal = -6;

	for (int i = 0; i < 12; i++)
		normal += random_unit(seed);
	return (uint64_t)MAX(1, round(mean + normal * sqrt(mean)));
}

static void step(struct stream *stream)
{
	struct events events = { .count = MAX(stream->clump, 1),
		                 .span_ns = (uint32_t)(stream->batch_s * NS_PER_S) };

	if (stream->batch_s > 0)
		events.count = random_count(&stream->seed, stream->rate * stream->batch_s);
	else
		stream->now_s -= log(1 - random_unit(&stream->seed)) * (double)events.count / stream->rate;
	events.start_ns = (int64_t)(stream->now_s * NS_PER_S);
	events.mean = events.peak =
		stream->quality + stream->spread * (float)(random_unit(&stream->seed) - 0.5);
	stream->now_s += stream->batch_s;
	stream->sunk = habit_observe(&stream->habit, &events);
}

/* Returns how often it woke. */
static int run(struct stream *stream, double seconds)
{
	int n_wakes = 0;

	for (const double until_s = stream->now_s + seconds; stream->now_s < until_s;) {
		const float before = stream->sunk;

		step(stream);
		n_wakes += stream->sunk < before;
	}
	return n_wakes;
}

static void a_steady_stream_sinks_over_a_minute(void **state)
{
	(void)state;
	for (int rate = 2; rate <= 20000; rate *= 10) {
		struct stream stream = { .rate = rate, .quality = 0.5F };

		run(&stream, 3);
		assert_true(stream.sunk < 0.02F);
		run(&stream, 27);
		assert_float_equal(stream.sunk, 0.45, 0.1);
		run(&stream, 32);
		assert_true(stream.sunk == 1);
	}
}

static void random_variation_does_not_wake_it(void **state)
{
	struct stream streams[] = {
		{ .rate = 3, .quality = 0.5F, .spread = 1 },
		{ .rate = 50, .quality = 0.5F, .spread = 0.3F },
		{ .rate = 500, .quality = 0.5F, .spread = 1 },
		{ .rate = 3000, .quality = 0.5F, .spread = 1 },
		{ .rate = 1000, .quality = 0.5F, .spread = 0.4F, .clump = 20 },
		{ .rate = 1000, .quality = 0.5F, .spread = 0.4F, .batch_s = 0.025 },
		{ .rate = 1e6, .quality = 0.5F, .spread = 0.1F, .batch_s = 0.005 },
		{ .rate = 500, .quality = 0.5F, .spread = 0.05F, .batch_s = 1 },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(streams); i++) {
		run(&streams[i], 90);
		assert_true(streams[i].sunk == 1);
		assert_int_equal(run(&streams[i], 600), 0);
	}
}

/* How many of 100 changes went unheard for longer than is promised, less the time that the level takes. */
static int count_slow_wakes(double rate, double factor, float spread, float shift)
{
	struct stream sunk = { .rate = rate, .quality = 0.4F, .spread = spread };
	int n_slow = 0;

	run(&sunk, 70);
	for (int trial = 0; trial < 100; trial++) {
		run(&sunk, 20 / rate);
		assert_true(sunk.sunk == 1);

		struct stream changed = sunk;

		changed.seed = (uint64_t)trial;
		changed.rate *= factor;
		changed.quality += shift;
		n_slow += !run(&changed, MAX(0.25, 150 / rate) - 0.03);
	}
	return n_slow;
}

static void a_real_change_wakes_it_in_time(void **state)
{
	const double rates[] = { 5, 100, 600, 2000, 20000 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(rates); i++) {
		assert_int_equal(count_slow_wakes(rates[i], 2, 0.2F, 0), 0);
		/* 75 random events instead of 150 are now and then not proof enough. */
		assert_in_range(count_slow_wakes(rates[i], 0.5, 0.2F, 0), 0, rates[i] < 1000 ? 8 : 0);
		assert_int_equal(count_slow_wakes(rates[i], 1, 0.1F, 0.07F), 0);
		assert_int_equal(count_slow_wakes(rates[i], 1, 0.6F, -0.3F), 0);
	}
}

static void a_stall_wakes_it_and_an_outlier_does_not(void **state)
{
	struct stream stream = { .rate = 1000, .quality = 0.1F };

	(void)state;
	run(&stream, 70);
	stream.quality = 1;
	step(&stream);
	stream.quality = 0.1F;
	assert_true(stream.sunk == 1 && !run(&stream, 1));
	stream.now_s += 0.1;
	step(&stream);
	assert_true(stream.sunk == 0);
}

static void a_slow_climb_wakes_it_in_the_end(void **state)
{
	struct stream stream = { .rate = 300, .quality = 0.5F };
	int n_wakes = 0;

	(void)state;
	run(&stream, 70);
	for (int second = 0; second < 600; second++) {
		stream.rate += 0.5;
		n_wakes += run(&stream, 1);
	}
	assert_in_range(n_wakes, 1, 4);
}

static void rare_events_never_sink(void **state)
{
	struct habit habit = { 0 };

	(void)state;
	for (int i = 0; i < 100; i++)
		assert_true(habit_observe(&habit, &(struct events){ .start_ns = i * 11 * NS_PER_S,
		                                                    .count = 1 }) == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_steady_stream_sinks_over_a_minute),
		cmocka_unit_test(random_variation_does_not_wake_it),
		cmocka_unit_test(a_real_change_wakes_it_in_time),
		cmocka_unit_test(a_stall_wakes_it_and_an_outlier_does_not),
		cmocka_unit_test(a_slow_climb_wakes_it_in_the_end),
		cmocka_unit_test(rare_events_never_sink),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
