/* libearshot through its public calls, with a socket for a server. */
#include <earshot.h>

#include "base/clock.h"
#include "net/address.h"
#include "tests/unit/heard.h"
#include "tests/unit/unit.h"
#include "wire/quality.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { N_THREADS = 4, PATIENCE_S = 30, FLOOD = 300000 };

static int fd;
static char server[ENDPOINT_TEXT_SIZE];
static pthread_t listener;
static atomic_bool is_over;
static _Atomic float latest_outlier; /* written by the listener */

static void *listen_until_goodbye(void *unused)
{
	static uint8_t datagram[WIRE_DATAGRAM_MAX];

	for (ssize_t size; !heard.n_goodbyes && (size = recv(fd, datagram, sizeof(datagram), 0)) > 0;) {
		heard_add(datagram, (size_t)size);
		if (heard.n_runs && heard.runs[heard.n_runs - 1].run.peak > 0.5F)
			latest_outlier = heard.runs[heard.n_runs - 1].run.peak;
	}
	return unused;
}

static int bind_server(void **state)
{
	struct endpoint at = { .v4 = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) },
		               .size = sizeof(at.v4) };
	const struct timeval patience = { .tv_sec = PATIENCE_S };
	const int room = 4 << 20;

	(void)state;
	fd = socket(AF_INET, SOCK_DGRAM, 0);
	if (bind(fd, &at.any, at.size) || getsockname(fd, &at.any, &at.size))
		return -1;
	endpoint_format(&at, server);
	return setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	       setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &room, sizeof(room));
}

static int close_server(void **state)
{
	(void)state;
	return close(fd);
}

static void open_library(void)
{
	heard_forget();
	latest_outlier = 0;
	assert_int_equal(earshot_open(server, "host/test"), 0);
	assert_int_equal(pthread_create(&listener, NULL, listen_until_goodbye, NULL), 0);
}

static void close_library(void)
{
	earshot_close();
	pthread_join(listener, NULL);
	assert_int_equal(heard.n_goodbyes, 1);
	assert_int_equal(heard.n_faults, 0);
}

static void run_threads(void *(*work)(void *))
{
	pthread_t threads[N_THREADS];

	for (size_t i = 0; i < N_THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, work, NULL), 0);
	for (size_t i = 0; i < N_THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void name_always_gives_the_same_cog(void **state)
{
	(void)state;
	assert_int_not_equal(earshot_register("one"), 0);
	assert_int_equal(earshot_register("one"), earshot_register("one"));
	assert_int_not_equal(earshot_register("one"), earshot_register("two"));
	assert_int_equal(earshot_register(""), 0);
	assert_int_equal(earshot_register(NULL), 0);
}

static void bad_address_is_refused(void **state)
{
	(void)state;
	assert_int_equal(earshot_open("127.0.0.1:99999", NULL), -EINVAL);
	assert_int_equal(earshot_open("127.0.0.1:0", NULL), -EINVAL);
}

static void only_real_cogs_of_an_open_library_are_sent(void **state)
{
	const earshot_cog cog = earshot_register("real");

	(void)state;
	for (int session = 0; session < 2; session++) {
		earshot_close();
		earshot_emit(cog, 1);
		open_library();
		earshot_emit(0, 1);
		earshot_emit(UINT32_MAX, 1);
		earshot_emit(cog, 0.25F);
		close_library();
		assert_int_equal(heard.n_runs, 1);
		assert_int_equal(heard_total("real").count, 1);
		assert_true(heard_total("real").peak == 0.25F);
	}
}

static void slow_events_keep_their_times(void **state)
{
	enum { N_EVENTS = 20 };
	const earshot_cog cog = earshot_register("slow");
	int64_t before_ns[N_EVENTS];
	size_t n_seen = 0;

	(void)state;
	open_library();
	for (size_t i = 0; i < N_EVENTS; i++) {
		before_ns[i] = clock_now_ns();
		earshot_emit(cog, 0.5F);
		/* Some pauses are long enough for the library to fall asleep. */
		clock_sleep_until(before_ns[i] + (i % 8 ? 2 : 160) * NS_PER_MS);
	}
	close_library();
	assert_int_equal(heard_total("slow").n_ticks, N_EVENTS);

	size_t n_on_time = 0;

	for (const struct heard_run *entry = heard.runs; entry < heard.runs + heard.n_runs; entry++) {
		assert_true(entry->batch.span_ns <= 45 * NS_PER_MS);
		for (size_t i = 0; i < entry->run.n_ticks && n_seen < N_EVENTS; i++) {
			const int64_t lag_ns = heard_tick_ns(entry, i) - before_ns[n_seen++];

			assert_true(lag_ns >= 0);
			n_on_time += lag_ns < 200 * NS_PER_US;
		}
	}
	/* The rest may have been preempted between the two readings of the clock. */
	assert_true(n_on_time > N_EVENTS / 2);
}

/* The rate is kept a tenth under the budget, and time lost is not made up. */
static void eight_busy_types_keep_every_tick_at_any_flush_interval(void **state)
{
	enum { N_TYPES = 8, N_STEPS = 110, STEP_EVENTS = 18 };
	static const char *const intervals[] = { "5", "", "50" };
	static const char *const types[N_TYPES] = { "a", "b", "c", "d", "e", "f", "g", "h" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(intervals); i++) {
		setenv("EARSHOT_FLUSH_MS", intervals[i], 1);
		open_library();
		for (int step = 0; step < N_STEPS; step++) {
			for (int k = 0; k < STEP_EVENTS * N_TYPES; k++)
				earshot_emit(earshot_register(types[k % N_TYPES]), 0.5F);
			clock_sleep_until(clock_now_ns() + NS_PER_MS);
		}
		close_library();
		for (size_t k = 0; k < N_TYPES; k++)
			assert_int_equal(heard_total(types[k]).n_ticks, N_STEPS * STEP_EVENTS);
	}
	unsetenv("EARSHOT_FLUSH_MS");
}

static void bad_flush_interval_is_refused(void **state)
{
	static const char *const bad[] = { "0", "51", "-5", "5ms", "2.5", "99999999999999999999" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		setenv("EARSHOT_FLUSH_MS", bad[i], 1);
		assert_int_equal(earshot_open(server, NULL), -EINVAL);
	}
	unsetenv("EARSHOT_FLUSH_MS");
}

static void *flood(void *unused)
{
	const earshot_cog cog = earshot_register("flood");

	for (int i = 0; i < FLOOD; i++)
		earshot_emit(cog, i % 2 ? 0.25F : 0.75F);
	return unused;
}

static void flood_from_many_threads_is_counted_exactly(void **state)
{
	(void)state;
	open_library();
	run_threads(flood);
	close_library();
	assert_int_equal(heard_total("flood").count, N_THREADS * FLOOD);
	assert_true(fabs(heard_total("flood").mean - 0.5) < 0.001);
	assert_true(heard_total("flood").n_ticks < FLOOD / 10);
}

static void *emit_once(void *unused)
{
	earshot_emit(earshot_register("brief"), 0.5F);
	return unused;
}

static void threads_that_end_at_once_lose_nothing(void **state)
{
	(void)state;
	open_library();
	for (int i = 0; i < 100; i++)
		run_threads(emit_once);
	close_library();
	assert_int_equal(heard_total("brief").count, 100 * N_THREADS);
}

/* Each outlier is lower than the last, so it shows only if the earlier peak has been let go. */
static void every_outlier_in_a_flood_gets_through(void **state)
{
	const earshot_cog cog = earshot_register("ladder");
	const int64_t deadline_ns = clock_now_ns() + PATIENCE_S * NS_PER_S;

	(void)state;
	open_library();
	for (int step = 32; step > 16; step--) {
		const float outlier = (float)step / 32;

		for (int i = 0; i < 1000; i++)
			earshot_emit(cog, i == 900 ? outlier : 0.125F);
		while (latest_outlier != outlier && clock_now_ns() < deadline_ns)
			earshot_emit(cog, 0.125F);
	}
	close_library();
	assert_true(clock_now_ns() < deadline_ns);
}

static void wild_qualities_are_clamped_at_any_rate(void **state)
{
	static const float wild[] = { NAN, -1, -0.0F, -INFINITY, INFINITY, 1, 2, 1e30F };
	const earshot_cog cog = earshot_register("wild");

	(void)state;
	open_library();
	for (size_t i = 0; i < 80000; i++)
		earshot_emit(cog, wild[i % COUNT_OF(wild)]);
	close_library();
	assert_int_equal(heard_total("wild").count, 80000);
	assert_true(fabs(heard_total("wild").mean - 0.5) < 0.01);
}

static void more_cogs_than_the_ring_holds_are_all_counted(void **state)
{
	char type[16];
	uint64_t count = 0;

	(void)state;
	open_library();
	for (int i = 0; i < 100; i++) {
		snprintf(type, sizeof(type), "many.%d", i);

		const earshot_cog cog = earshot_register(type);

		for (int j = 0; j < 200; j++)
			earshot_emit(cog, 0.5F);
	}
	close_library();
	for (size_t i = 0; i < heard.n_runs; i++)
		count += heard.runs[i].run.count;
	assert_int_equal(count, 100 * 200);
}

static void *emit_until_over(void *unused)
{
	while (!is_over)
		emit_once(NULL);
	return unused;
}

static void opening_and_closing_under_a_busy_thread_leaves_nothing_behind(void **state)
{
	uint8_t byte;
	pthread_t thread;

	(void)state;
	assert_int_equal(pthread_create(&thread, NULL, emit_until_over, NULL), 0);
	for (int i = 0; i < 20; i++) {
		assert_int_equal(earshot_open(server, NULL), 0);
		clock_sleep_until(clock_now_ns() + i * NS_PER_MS / 2);
	}
	earshot_close();
	is_over = true;
	pthread_join(thread, NULL);
	while (recv(fd, &byte, 1, MSG_DONTWAIT) > 0)
		continue;
	open_library();
	close_library();
	assert_int_equal(heard.n_runs, 0);
}

static void cheap_logarithm_is_within_a_fifth_of_a_percent(void **state)
{
	(void)state;
	for (uint64_t n = 1; n <= 10 * NS_PER_S; n += 1 + n / 1000) {
		const double seconds =
			quality_in_unit((float)earshot_duration_units(n) / EARSHOT_SUM_UNIT, UNIT_DURATION);
		const double bytes =
			quality_in_unit((float)earshot_size_units(n) / EARSHOT_SUM_UNIT, UNIT_SIZE);

		assert_true(fabs(seconds * 1e9 / fmax((double)n, 1000) - 1) < 0.002);
		assert_true(fabs(bytes / (double)n - 1) < (n < 512 ? 0.00005 : 0.002));
	}
	assert_int_equal(earshot_size_units(0), 0);
}

static void wild_durations_are_clamped_and_a_slow_one_is_the_peak(void **state)
{
	static const struct {
		const char *type;
		uint64_t usual_ns, odd_ns;
		double mean, peak;
	} cases[] = {
		{ "negative", UINT64_MAX, 1, 0, 0 },
		{ "endless", INT64_MAX, 100 * NS_PER_S, 1, 1 },
		{ "one.slow", NS_PER_MS, NS_PER_S, 3.0 / 7, 6.0 / 7 },
	};

	(void)state;
	open_library();
	for (size_t k = 0; k < COUNT_OF(cases); k++) {
		const earshot_cog cog = earshot_register(cases[k].type);

		for (int i = 0; i < FLOOD; i++)
			earshot_emit_duration(cog, i == FLOOD / 2 ? cases[k].odd_ns : cases[k].usual_ns);
	}
	close_library();
	for (size_t k = 0; k < COUNT_OF(cases); k++) {
		assert_int_equal(heard_total(cases[k].type).count, FLOOD);
		assert_true(fabs(heard_total(cases[k].type).mean - cases[k].mean) < 1e-4);
		assert_true(fabs(heard_total(cases[k].type).peak - cases[k].peak) < 1e-4);
	}
}

static void units_and_details_arrive_timed_or_counted(void **state)
{
	const earshot_cog request = earshot_register("request");
	const earshot_cog user = earshot_register_detail(request, "/users/1");
	const earshot_cog cart = earshot_register_detail(user, "/cart");

	(void)state;
	assert_int_equal(earshot_register_detail(request, "/users/2?a=b"), user);
	assert_int_equal(earshot_register_detail(user, NULL), request);
	assert_int_equal(earshot_register_detail(0, "a"), 0);
	open_library();
	earshot_emit_duration(0, 1);
	earshot_emit_size(earshot_register("write"), 4096);
	earshot_emit_share(earshot_register("load"), 0.25F);
	for (int i = 0; i < FLOOD; i++)
		earshot_emit_duration(i % 100 ? user : cart, i % 100 ? NS_PER_MS : NS_PER_S);
	close_library();
	assert_int_equal(heard_total_of_detail("request", "/cart").count, FLOOD / 100);
	assert_int_equal(heard_total("request").count, FLOOD);
	assert_true(fabs(heard_total_of_detail("request", "/cart").mean - 6.0 / 7) < 1e-4);
	assert_true(fabs(heard_total_of_detail("request", "/users/{id}").mean - 3.0 / 7) < 1e-4);
	assert_true(fabs(heard_total("write").mean - 0.5) < 1e-5);
	assert_int_equal(heard_total("request").units, 1 << UNIT_DURATION);
	assert_int_equal(heard_total("write").units, 1 << UNIT_SIZE);
	assert_int_equal(heard_total("load").units, 1 << UNIT_SHARE);
}

static void endless_details_become_other(void **state)
{
	const earshot_cog type = earshot_register("endless");
	earshot_cog last = 0;
	char detail[16];

	(void)state;
	for (int i = 0; i < 2000; i++) {
		snprintf(detail, sizeof(detail), "d%d", i);
		last = earshot_register_detail(type, detail);
	}
	assert_int_equal(last, type + 1024 + 1);
	assert_int_equal(last, earshot_register_detail(type, "other"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(name_always_gives_the_same_cog),
		cmocka_unit_test(bad_address_is_refused),
		cmocka_unit_test(cheap_logarithm_is_within_a_fifth_of_a_percent),
		cmocka_unit_test(units_and_details_arrive_timed_or_counted),
		cmocka_unit_test(endless_details_become_other),
		cmocka_unit_test(only_real_cogs_of_an_open_library_are_sent),
		cmocka_unit_test(slow_events_keep_their_times),
		cmocka_unit_test(eight_busy_types_keep_every_tick_at_any_flush_interval),
		cmocka_unit_test(bad_flush_interval_is_refused),
		cmocka_unit_test(flood_from_many_threads_is_counted_exactly),
		cmocka_unit_test(threads_that_end_at_once_lose_nothing),
		cmocka_unit_test(every_outlier_in_a_flood_gets_through),
		cmocka_unit_test(wild_qualities_are_clamped_at_any_rate),
		cmocka_unit_test(wild_durations_are_clamped_and_a_slow_one_is_the_peak),
		cmocka_unit_test(more_cogs_than_the_ring_holds_are_all_counted),
		cmocka_unit_test(opening_and_closing_under_a_busy_thread_leaves_nothing_behind),
	};

	return cmocka_run_group_tests(tests, bind_server, close_server);
}
