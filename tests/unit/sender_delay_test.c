#include "base/random.h"
#include "server/intake/senders.h"
#include "server/state/longest_delay.h"
#include "tests/unit/unit.h"

#define MS NS_PER_MS

/* A sender, the way from it, and the server's wait for the processor. */
struct path {
	struct sender sender;
	int64_t now_ns, read_ns;
	uint64_t seed;
	int64_t flush_ms, transit_ms, jitter_ms, wait_ms, max_ms;
	int64_t latency_ns; /* from the end of the latest batch to when that sounds */
};

struct outcome {
	int n_batches, n_late, n_dropped, n_changes;
	int64_t longest_step_back_ns;
};

static int64_t up_to_ms(struct path *path, int64_t ms)
{
	return random_below(&path->seed, (uint32_t)(ms * MS));
}

/* Nothing is read before read_ns, so setting that ahead makes a stall. */
static struct outcome send_for(struct path *path, int64_t for_ms)
{
	const struct delay_range range = { 20 * MS, (path->max_ms ? path->max_ms : 270) * MS };
	struct outcome outcome = { 0 };

	for (; outcome.n_batches < for_ms / path->flush_ms; outcome.n_batches++) {
		const int64_t end_ns = path->now_ns + path->flush_ms * MS;
		const int64_t jitter_ns = random_below(&path->seed, 2) ? up_to_ms(path, path->jitter_ms) : 0;
		const struct batch_timing batch = { (uint64_t)path->now_ns, (uint32_t)(path->flush_ms * MS),
			                            true, end_ns + path->transit_ms * MS + jitter_ns };
		const int64_t read_ns = MAX(path->read_ns, batch.arrival_ns + up_to_ms(path, path->wait_ms));
		const int64_t due_ns = sender_place(&path->sender, &batch, range, read_ns);
		const int64_t latency_ns = due_ns - end_ns;

		outcome.n_late += due_ns < read_ns;
		outcome.n_dropped += due_ns < read_ns - 250 * MS;
		outcome.n_changes += path->now_ns && latency_ns != path->latency_ns;
		outcome.longest_step_back_ns =
			MAX(outcome.longest_step_back_ns, path->latency_ns - latency_ns);
		path->latency_ns = latency_ns;
		path->now_ns = end_ns;
	}
	return outcome;
}

static struct path calm(int64_t flush_ms, uint64_t seed)
{
	struct path path = { .flush_ms = flush_ms, .seed = seed };

	send_for(&path, 5000);
	assert_int_equal(path.latency_ns, 20 * MS);
	return path;
}

static void jitter_within_the_delay_changes_nothing(void **state)
{
	struct path path = calm(5, 1);

	(void)state;
	path.jitter_ms = 15;
	path.wait_ms = 5;
	assert_int_equal(send_for(&path, 600000).n_changes, 0);
}

static void the_delay_grows_to_cover_a_slow_way_or_a_slow_server_and_then_holds(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 40; seed++) {
		struct path path = calm(seed & 1 ? 5 : 500, seed);

		*(seed & 2 ? &path.jitter_ms : &path.wait_ms) = 120;
		send_for(&path, 30000);

		const struct outcome later = send_for(&path, 120000);

		assert_in_range(later.n_late, 0, later.n_batches / 50);
		assert_in_range(later.n_changes, 0, 8);
		assert_in_range(path.latency_ns, 100 * MS, 200 * MS);
	}
}

static void the_delay_stops_at_its_limit(void **state)
{
	const int64_t limits_ms[] = { 20, 100, 270 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(limits_ms); i++) {
		struct path path = calm(50, i);

		path.max_ms = limits_ms[i];
		path.wait_ms = 1000;
		assert_true(send_for(&path, 60000).n_dropped > 0);
		assert_int_equal(path.latency_ns, limits_ms[i] * MS);
	}
}

static void the_delay_shrinks_slowly_to_where_it_began(void **state)
{
	struct path path = calm(5, 1);

	(void)state;
	path.wait_ms = 400;
	send_for(&path, 5000);
	path.wait_ms = 0;
	assert_int_equal(send_for(&path, 9000).n_changes, 0);

	const struct outcome after = send_for(&path, 260000);

	assert_int_equal(after.n_late, 0);
	assert_int_equal(after.n_changes, 25);
	assert_int_equal(after.longest_step_back_ns, 10 * MS);
	assert_int_equal(path.latency_ns, 20 * MS);
}

static void stalls_now_and_then_change_nothing_and_their_backlog_is_dropped(void **state)
{
	struct path path = calm(5, 1);

	(void)state;
	for (int i = 0; i < 20; i++) {
		path.read_ns = path.now_ns + 2000 * MS;

		const struct outcome outcome = send_for(&path, 6000);

		assert_in_range(outcome.n_dropped, 340, 350);
		assert_int_equal(outcome.n_changes, 0);
	}
}

static void a_way_that_gets_longer_is_paid_for_once(void **state)
{
	(void)state;
	for (int64_t flush_ms = 5; flush_ms <= 500; flush_ms *= 10) {
		struct path path = calm(flush_ms, 1);

		path.transit_ms = 100;
		send_for(&path, 5000);
		assert_int_equal(path.latency_ns, 120 * MS);
	}
}

static void the_longest_delay_is_forgotten_with_its_sender(void **state)
{
	struct longest_delay longest = { 0 };

	(void)state;
	for (int64_t now_ns = 0; now_ns < 20 * NS_PER_S; now_ns += 100 * MS) {
		if (now_ns % NS_PER_S == 0 && now_ns <= 10 * NS_PER_S)
			longest_delay_add(&longest, 90, now_ns);
		longest_delay_add(&longest, 30, now_ns);
		assert_int_equal(longest_delay_get(&longest, now_ns), now_ns < 14 * NS_PER_S ? 90 : 30);
	}
	assert_int_equal(longest_delay_get(&longest, 24 * NS_PER_S), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jitter_within_the_delay_changes_nothing),
		cmocka_unit_test(the_delay_grows_to_cover_a_slow_way_or_a_slow_server_and_then_holds),
		cmocka_unit_test(the_delay_stops_at_its_limit),
		cmocka_unit_test(the_delay_shrinks_slowly_to_where_it_began),
		cmocka_unit_test(stalls_now_and_then_change_nothing_and_their_backlog_is_dropped),
		cmocka_unit_test(a_way_that_gets_longer_is_paid_for_once),
		cmocka_unit_test(the_longest_delay_is_forgotten_with_its_sender),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
