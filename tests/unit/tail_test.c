#include "patch/route/tail.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "tests/unit/unit.h"

struct stream {
	uint64_t seed;
	double now_s, rate;
	double sigma; /* of log-normal durations; 0 for Pareto's, which have no mean */
	double slow_share, slow_ratio;
	struct tail tail;
	unsigned run_length; /* 0 for ticks */
	enum unit unit;
};

static float draw_quality(struct stream *stream)
{
	const double unit = 1 - random_unit(&stream->seed);
	const double normal = sqrt(-2 * log(unit)) * cos(2 * M_PI * random_unit(&stream->seed));
	const double ratio = random_unit(&stream->seed) < stream->slow_share ? stream->slow_ratio : 1;

	return quality_of_duration(1e-4 * ratio *
	                           (stream->sigma > 0 ? exp(stream->sigma * normal) : 1 / unit));
}

/* Returns how many events were in the tail. */
static double run(struct stream *stream, double seconds)
{
	double n_slow = 0;

	for (const double until_s = stream->now_s + seconds; stream->now_s < until_s;) {
		struct events events = { .start_ns = (int64_t)(stream->now_s * NS_PER_S),
			                 .count = MAX(stream->run_length, 1),
			                 .unit = stream->unit };
		struct events slow;
		float sum = 0;

		for (uint64_t i = 0; i < events.count; i++) {
			const float quality = draw_quality(stream);

			sum += quality;
			events.peak = MAX(events.peak, quality);
			stream->now_s -= log(1 - random_unit(&stream->seed)) / stream->rate;
		}
		events.mean = events.count > 1 ? (sum - events.peak) / (float)(events.count - 1) : sum;
		if (tail_observe(&stream->tail, &events, &slow))
			n_slow += (double)slow.count;
	}
	return n_slow;
}

static const struct stream shapes[] = {
	{ .rate = 1 },     { .rate = 20 },
	{ .rate = 500 },   { .rate = 500, .run_length = 500 },
	{ .rate = 20000 }, { .rate = 20000, .run_length = 100 },
};

/* Having learnt what is usual. */
static struct stream settled(struct stream stream, double sigma)
{
	stream.sigma = sigma;
	run(&stream, 10 + 300 / stream.rate);
	return stream;
}

static void a_slow_twentieth_is_picked_out(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		struct stream stream = settled(shapes[i], 0.5);
		const double seconds = 5 + 200 / stream.rate;

		stream.slow_share = 0.05;
		stream.slow_ratio = 50;
		assert_in_range(1000 * run(&stream, seconds) / (stream.rate * seconds), 20, 90);
	}
}

static void a_doubling_of_all_is_heard_until_it_ends(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		struct stream stream = settled(shapes[i], 0.5);
		const double seconds = 8 + 100 / stream.rate;

		stream.slow_share = 1;
		stream.slow_ratio = 2;
		assert_true(run(&stream, seconds) > 0.3 * stream.rate * seconds);
		stream.slow_share = 0;
		run(&stream, seconds);
		assert_in_range(run(&stream, seconds), 0, 1);
	}
}

static void a_healthy_heavy_tail_seldom_sounds(void **state)
{
	static const struct stream heavy[] = {
		{ .rate = 2 },
		{ .rate = 300 },
		{ .rate = 300, .run_length = 30 },
		{ .rate = 30, .sigma = 1.5 },
		{ .rate = 300, .sigma = 0.5, .slow_share = 0.002, .slow_ratio = 100 },
		{ .rate = 300, .sigma = 0.5, .slow_share = 0.05, .slow_ratio = 100 },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(heavy); i++) {
		struct stream stream = settled(heavy[i], heavy[i].sigma);

		assert_in_range(run(&stream, 3600), 0, 60);
	}
}

static void a_lasting_change_becomes_usual(void **state)
{
	static const struct stream changes[] = { { .rate = 200, .slow_share = 0.05, .slow_ratio = 50 },
		                                 { .rate = 200, .slow_share = 1, .slow_ratio = 30 } };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(changes); i++) {
		struct stream stream = settled((struct stream){ .rate = changes[i].rate }, 0.5);

		stream.slow_share = changes[i].slow_share;
		stream.slow_ratio = changes[i].slow_ratio;
		run(&stream, 240);
		assert_true(run(&stream, 10) > 50);
		run(&stream, 240);
		assert_in_range(run(&stream, 60), 0, 1);
	}
}

static void a_change_that_keeps_coming_sounds_a_tenth_of_the_time(void **state)
{
	struct stream stream = settled((struct stream){ .rate = 200, .slow_ratio = 50 }, 0.5);
	double n_slow = 0;

	(void)state;
	for (int minute = 0; minute < 120; minute++) {
		stream.slow_share = 0.05;
		n_slow += run(&stream, 20) * (minute >= 60);
		stream.slow_share = 0;
		run(&stream, 40);
	}
	/* It brings 10 slow events a second for a third of the hour. */
	assert_in_range(n_slow, 0, 10 * 3600 / 10);
}

static void shares_have_no_tail(void **state)
{
	struct stream stream = settled((struct stream){ .rate = 200, .unit = UNIT_SHARE }, 0.5);

	(void)state;
	stream.slow_share = 0.05;
	stream.slow_ratio = 50;
	assert_in_range(run(&stream, 10), 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_twentieth_is_picked_out),
		cmocka_unit_test(a_doubling_of_all_is_heard_until_it_ends),
		cmocka_unit_test(a_healthy_heavy_tail_seldom_sounds),
		cmocka_unit_test(a_lasting_change_becomes_usual),
		cmocka_unit_test(a_change_that_keeps_coming_sounds_a_tenth_of_the_time),
		cmocka_unit_test(shares_have_no_tail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
