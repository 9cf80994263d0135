#include "server/intake/sender_clock.h"

#include "base/macros.h"
#include "base/random.h"
#include "tests/unit/unit.h"

#define MS NS_PER_MS
#define DELAY_NS (20 * MS)

/* A sender, and the way from it. */
struct path {
	struct sender_clock clock;
	int64_t now_ns;
	uint64_t offset_ns, seed;
	double drift;
	int64_t transit_ns, jitter_ns;
};

/* From when a batch began to when it sounds, and how many were late. */
struct outcome {
	int64_t least_ns, most_ns;
	int n_late;
};

static void note(struct path *path, int64_t start_ns, int64_t span_ns, int64_t arrival_ns,
                 struct outcome *outcome)
{
	const struct batch_timing batch = {
		.start_ns = path->offset_ns + (uint64_t)((double)start_ns * (1 + path->drift)),
		.span_ns = (uint32_t)span_ns,
		.has_events = true,
		.arrival_ns = arrival_ns,
	};
	const int64_t due_ns = sender_clock_place(&path->clock, &batch, DELAY_NS);

	outcome->least_ns = MIN(outcome->least_ns, due_ns - start_ns);
	outcome->most_ns = MAX(outcome->most_ns, due_ns - start_ns);
	outcome->n_late += due_ns < arrival_ns;
}

static struct outcome send_split(struct path *path, int64_t for_ms, int64_t flush_ms, int64_t n_parts)
{
	const int64_t part_ns = flush_ms * MS / n_parts;
	struct outcome outcome = { INT64_MAX, INT64_MIN, 0 };

	for (int64_t i = 0; i < for_ms / flush_ms; i++) {
		const int64_t arrival_ns = path->now_ns + flush_ms * MS + path->transit_ns +
		                           random_below(&path->seed, (uint32_t)path->jitter_ns);

		for (int64_t part = 0; part < n_parts; part++, path->now_ns += part_ns)
			note(path, path->now_ns, part_ns, arrival_ns, &outcome);
	}
	return outcome;
}

static struct outcome send_for(struct path *path, int64_t for_ms, int64_t flush_ms)
{
	return send_split(path, for_ms, flush_ms, 1);
}

static struct path after_a_heartbeat(void)
{
	struct path path = { 0 };

	sender_clock_place(&path.clock, &(struct batch_timing){ 0 }, DELAY_NS);
	return path;
}

static void assert_steady(struct outcome outcome, int64_t least_ms, int64_t most_ms)
{
	assert_int_equal(outcome.n_late, 0);
	assert_in_range(outcome.least_ns, least_ms * MS, most_ms * MS);
	assert_in_range(outcome.most_ns, least_ms * MS, most_ms * MS);
}

static void events_sound_after_the_interval_and_the_delay_whatever_the_clock_reads(void **state)
{
	const uint64_t offsets[] = { 0, 86400 * NS_PER_S * 3, INT64_MAX, UINT64_MAX - NS_PER_S };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(offsets); i++) {
		assert_steady(send_for(&(struct path){ .offset_ns = offsets[i] }, 20000, 5), 25, 25);
		assert_steady(send_for(&(struct path){ .offset_ns = offsets[i] }, 20000, 1000), 1020, 1020);
	}
}

static void jitter_within_the_delay_does_not_bend_the_rhythm(void **state)
{
	struct path path = { .jitter_ns = 4 * MS };
	struct outcome outcome = send_for(&path, 10000, 5);

	(void)state;
	path.jitter_ns = 19 * MS;
	assert_int_equal(outcome.least_ns, outcome.most_ns);
	assert_int_equal(send_for(&path, 10000, 5).most_ns, outcome.least_ns);
	assert_int_equal(send_for(&path, 10000, 5).n_late, 0);
}

static void jitter_does_not_bend_the_rhythm_of_a_sender_that_seldom_sends(void **state)
{
	(void)state;
	for (int64_t flush_ms = 250; flush_ms <= 1000; flush_ms *= 2) {
		struct path path = after_a_heartbeat();

		path.jitter_ns = 19 * MS;
		assert_steady(send_for(&path, 600000, flush_ms), flush_ms + 20, flush_ms + 21);
	}
}

static void drift_is_followed_for_hours(void **state)
{
	enum { SIX_HOURS_MS = 6 * 3600000 };

	(void)state;
	assert_steady(send_for(&(struct path){ .drift = 200e-6 }, SIX_HOURS_MS, 50), 70, 78);
	assert_steady(send_for(&(struct path){ .drift = -200e-6 }, SIX_HOURS_MS, 50), 61, 70);
	assert_steady(send_for(&(struct path){ .drift = 200e-6 }, SIX_HOURS_MS, 1000), 1020, 1028);
	assert_steady(send_for(&(struct path){ .drift = -200e-6 }, SIX_HOURS_MS, 1000), 1006, 1020);
}

static void a_sender_that_stays_late_gets_a_new_offset(void **state)
{
	struct path path = { 0 };

	(void)state;
	send_for(&path, 1000, 5);
	path.transit_ns = 400 * MS;
	assert_in_range(send_for(&path, 1000, 5).n_late, 95, 105);
	assert_steady(send_for(&path, 1000, 5), 425, 425);
}

static void a_clock_that_jumps_is_followed(void **state)
{
	struct path path = { 0 };

	(void)state;
	send_for(&path, 1000, 5);
	path.offset_ns += 3600 * NS_PER_S;
	assert_steady(send_for(&path, 1000, 5), 25, 25);
	path.offset_ns -= 7200 * NS_PER_S;
	send_for(&path, 600, 5);
	assert_steady(send_for(&path, 1000, 5), 25, 25);
}

static void a_backlog_is_late_and_changes_nothing(void **state)
{
	struct path path = { 0 };

	(void)state;
	send_for(&path, 1000, 5);

	const struct outcome backlog = send_split(&path, 2000, 2000, 400);

	assert_int_equal(backlog.most_ns, 25 * MS);
	assert_in_range(backlog.n_late, 390, 400);
	assert_steady(send_for(&path, 1000, 5), 25, 25);
}

static void the_interval_is_the_longest_span_of_late(void **state)
{
	struct path path = { 0 };

	(void)state;
	send_for(&path, 1000, 5);
	assert_steady(send_for(&path, 100, 100), 120, 120);
	assert_steady(send_for(&path, 3000, 5), 120, 120);
	send_for(&path, 6000, 5);
	assert_steady(send_for(&path, 1000, 5), 25, 25);
}

static void a_flush_that_is_split_for_size_counts_whole(void **state)
{
	struct path path = { 0 };

	(void)state;
	/* The first part looks slow, and up to 10 ms of that error is not worth a step. */
	assert_steady(send_split(&path, 20000, 100, 10), 120, 130);
	assert_steady(send_split(&(struct path){ 0 }, 20000, 1000, 10), 1020, 1020);
}

static void long_flushes_are_on_time_from_the_first_after_a_heartbeat(void **state)
{
	(void)state;
	for (int64_t flush_ms = 500; flush_ms <= 1000; flush_ms += 500) {
		for (int64_t n_parts = 1; n_parts <= 100; n_parts *= 10) {
			struct path path = after_a_heartbeat();

			assert_steady(send_split(&path, 20000, flush_ms, n_parts), flush_ms + 20,
			              flush_ms + 20);
		}
	}
}

static void a_first_batch_that_is_older_than_any_flush_is_a_backlog(void **state)
{
	struct path path = after_a_heartbeat();

	(void)state;
	path.transit_ns = 2000 * MS;
	assert_int_equal(send_for(&path, 5, 5).n_late, 1);
}

static void the_parts_of_a_flush_may_come_in_any_order(void **state)
{
	struct path path = after_a_heartbeat();
	struct outcome outcome = { INT64_MAX, INT64_MIN, 0 };

	(void)state;
	for (int64_t flush = 0; flush < 60; flush++) {
		const int64_t first = flush ? random_below(&path.seed, 10) : 0;

		for (int64_t i = 0; i < 10; i++)
			note(&path, (flush * 1000 + (first + 3 * i) % 10 * 100) * MS, 100 * MS,
			     (flush * 1000 + 1000) * MS + i * 3 * MS / 2, &outcome);
	}
	assert_steady(outcome, 1020, 1030);
}

static void a_heartbeat_does_not_join_two_flushes(void **state)
{
	struct sender_clock clock = { 0 };
	const int64_t delay_ns = 20 * NS_PER_MS;

	(void)state;
	for (int64_t start_ns = NS_PER_S; start_ns < 20 * NS_PER_S; start_ns += NS_PER_S) {
		const int64_t beat_ns = start_ns + 900 * NS_PER_MS;
		const struct batch_timing beat = { (uint64_t)beat_ns, 0, false, beat_ns };
		const struct batch_timing batch = { (uint64_t)start_ns, NS_PER_S, true, start_ns + NS_PER_S };

		sender_clock_place(&clock, &beat, delay_ns);
		assert_int_equal(sender_clock_place(&clock, &batch, delay_ns), batch.arrival_ns + delay_ns);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_heartbeat_does_not_join_two_flushes),
		cmocka_unit_test(events_sound_after_the_interval_and_the_delay_whatever_the_clock_reads),
		cmocka_unit_test(jitter_within_the_delay_does_not_bend_the_rhythm),
		cmocka_unit_test(jitter_does_not_bend_the_rhythm_of_a_sender_that_seldom_sends),
		cmocka_unit_test(drift_is_followed_for_hours),
		cmocka_unit_test(a_sender_that_stays_late_gets_a_new_offset),
		cmocka_unit_test(a_clock_that_jumps_is_followed),
		cmocka_unit_test(a_backlog_is_late_and_changes_nothing),
		cmocka_unit_test(the_interval_is_the_longest_span_of_late),
		cmocka_unit_test(a_flush_that_is_split_for_size_counts_whole),
		cmocka_unit_test(long_flushes_are_on_time_from_the_first_after_a_heartbeat),
		cmocka_unit_test(a_first_batch_that_is_older_than_any_flush_is_a_backlog),
		cmocka_unit_test(the_parts_of_a_flush_may_come_in_any_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
