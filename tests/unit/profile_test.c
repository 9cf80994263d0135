#include "insight/profile/profile.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "insight/compare/growth.h"
#include "insight/profile/profile_text.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

#define STEP_NS (10 * NS_PER_MS)

static struct profiles *profiles;

static void begin(double seconds)
{
	profiles_free(profiles);
	profiles = profiles_new(0, (int64_t)(seconds * NS_PER_S), 1);
}

/* One thread, in one of its own functions and under that in libc. */
static void spend(double from_s, double to_s, enum thread_state state, const char *function, const char *peer)
{
	const struct stack_frame frames[] = { { text_of("main"), text_of("/src/app.c"), 3, true },
		                              { text_of(function), text_of("/src/app.c"), 12, true },
		                              { text_of("memcpy"), text_of("libc.so.6"), 0, false } };
	struct stack_sample sample = { .source = text_of("vm/app"),
		                       .program = text_of("app"),
		                       .span_ns = STEP_NS,
		                       .weight_ns = STEP_NS,
		                       .state = state,
		                       .peer = text_of(peer),
		                       .n_frames = COUNT_OF(frames),
		                       .frames = frames };

	for (long step = lround(from_s * 100); step < lround(to_s * 100); step++) {
		sample.start_ns = step * STEP_NS;
		assert_int_equal(timeline_add(&profiles->timeline, &sample), 0);
	}
}

static const struct profile *finish(void)
{
	assert_int_equal(profiles_finish(profiles), 0);
	assert_int_equal(profiles->length, 1);
	return profiles->profile;
}

static void assert_told(const char *expected)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	profile_print(finish(), 0, out);
	fclose(out);
	assert_string_equal(text, expected);
	free(text);
}

static void work_and_then_a_wait_are_two_phases(void **state)
{
	(void)state;
	begin(3);
	spend(0, 1, THREAD_BUSY, "checksum", "");
	spend(1, 3, THREAD_WAITS_FOR_NETWORK, "fetch", "127.0.0.1:5432");
	assert_told("3.00 s of vm/app: 1.00 s busy, 2.00 s waiting\n"
	            "  from 0.0 to 1.0 s\n"
	            "     1.00 s 100%  busy     checksum (app.c:12), mostly in memcpy\n"
	            "  from 1.0 to 3.0 s\n"
	            "     2.00 s 100%  network  fetch (app.c:12), waiting for 127.0.0.1:5432\n");
}

static void whoever_waits_for_the_workers_is_not_the_answer(void **state)
{
	(void)state;
	begin(2);
	spend(0, 2, THREAD_WAITS_FOR_CHILD, "spawn", "cc1");
	spend(0, 2, THREAD_WAITS_FOR_LOCK, "join", "");
	spend(0, 2, THREAD_SLEEPS, "heartbeat", "");
	spend(0, 2, THREAD_IDLE, "park", "");
	for (int i = 0; i < 3; i++)
		spend(0, 2, THREAD_BUSY, "work", "");
	spend(0, 2, THREAD_BUSY, "help", "");
	assert_told("2.00 s of vm/app: 2.00 s busy, 0.00 s waiting\n"
	            "     1.50 s  75%  busy     work (app.c:12), mostly in memcpy\n"
	            "     0.50 s  25%  busy     help (app.c:12), mostly in memcpy\n");
}

static void a_lock_counts_when_nothing_else_goes_on(void **state)
{
	(void)state;
	begin(2);
	spend(0, 2, THREAD_IDLE, "park", "");
	spend(0, 1, THREAD_WAITS_FOR_LOCK, "take\033[2J", "");
	assert_told("2.00 s of vm/app: 0.00 s busy, 1.00 s waiting, 1.00 s idle\n"
	            "  from 0.0 to 1.0 s\n"
	            "     1.00 s 100%  lock     take\\x1b[2J (app.c:12)\n"
	            "  from 1.0 to 2.0 s\n"
	            "     1.00 s 100%  idle\n");
}

static void a_loop_is_one_phase(void **state)
{
	static const double turns_s[] = { 0.02, 0.1, 0.4, 1 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(turns_s); i++) {
		const double turn_s = turns_s[i];

		begin(12 * turn_s);
		for (int turn = 0; turn < 12; turn++) {
			spend(turn * turn_s, (turn + 0.5) * turn_s, THREAD_BUSY, "parse", "");
			spend((turn + 0.5) * turn_s, (turn + 1) * turn_s, THREAD_WAITS_FOR_NETWORK, "get",
			      "db:1");
		}
		assert_int_equal(finish()->n_phases, 1);
	}
}

static void a_busy_machine_makes_no_phase(void **state)
{
	(void)state;
	begin(4);
	spend(0, 2, THREAD_BUSY, "work", "");
	for (int i = 40; i < 80; i++) {
		spend(i * 0.05, i * 0.05 + 0.01, THREAD_BUSY, "work", "");
		spend(i * 0.05 + 0.01, (i + 1) * 0.05, THREAD_READY, "work", "");
	}
	assert_int_equal(finish()->n_phases, 1);
}

static void endless_names_take_bounded_memory_and_lose_no_time(void **state)
{
	char name[32];

	(void)state;
	begin(200);
	for (int i = 0; i < 20000; i++) {
		snprintf(name, sizeof(name), "%d", i);
		spend(i / 100.0, (i + 1) / 100.0, THREAD_WAITS_FOR_DISK, i < 10000 ? "load" : name, name);
	}

	const struct phase *whole = &finish()->whole;

	assert_true(profiles->timeline.lacks_names);
	assert_in_range(profiles->timeline.table.length, 1, TIMELINE_ACTIVITIES_MAX + 1);
	assert_true(fabs(whole->waiting_s - 200) < 0.01);
	assert_true(text_equal(whole->entry->function, text_of("load")));
	assert_true(fabs(whole->entry->seconds - 100) < 0.01);
}

static void phases_cover_the_run_and_never_hold_more_than_its_time(void **state)
{
	static const char *const names[] = { "a", "b", "c", "" };

	(void)state;
	for (uint64_t seed = 0; seed < 50; seed++) {
		uint64_t random = seed;

		begin(8);
		spend(1, 2, THREAD_BUSY, "a", "");
		for (int i = 0; i < 12; i++) {
			const double from_s = 10 * random_unit(&random) - 1;

			spend(from_s, from_s + 2 * random_unit(&random),
			      random_next(&random) % N_THREAD_STATES, names[seed * (unsigned)i % 4],
			      names[i % 4]);
		}

		const struct profile *profile = finish();
		int64_t ns = profile->whole.from_ns;

		for (const struct phase *at = profile->phase; at < profile->phase + profile->n_phases; at++) {
			assert_true(at->from_ns == ns && at->to_ns > ns);
			assert_true(at->busy_s + at->waiting_s + at->idle_s < phase_seconds(at) + 1e-4);
			ns = at->to_ns;
		}
		assert_true(ns == profile->whole.to_ns && ns <= 8 * NS_PER_S);
	}
}

static void only_a_change_of_phase_is_explained(void **state)
{
	struct change change = { .at_ns = 105 * NS_PER_S, .earliest_ns = 105 * NS_PER_S };

	(void)state;
	begin(10);
	spend(0, 5, THREAD_BUSY, "checksum", "");
	spend(5, 10, THREAD_SLEEPS, "nap", "");
	finish();
	kept_text_set(&change.source, text_of("vm/app"));
	kept_text_set(&change.type, text_of("fs.read"));
	assert_true(profiles_explain(profiles, &change, 1, 100 * NS_PER_S));
	assert_false(profiles_explain(profiles, &change, 1, 102 * NS_PER_S));
	kept_text_set(&change.type, text_of("log.error"));
	assert_false(profiles_explain(profiles, &change, 1, 100 * NS_PER_S));
	kept_text_set(&change.type, text_of("cpu.checksum"));
	assert_true(profiles_explain(profiles, &change, 1, 102 * NS_PER_S));

	struct change causes[] = { change, change };

	kept_text_set(&causes[1].type, text_of("sched.wait"));
	assert_true(profiles_explain(profiles, causes, 2, 102 * NS_PER_S));
	kept_text_set(&causes[1].type, text_of("http.5xx"));
	assert_false(profiles_explain(profiles, causes, 2, 102 * NS_PER_S));
	kept_text_set(&change.source, text_of("vm/other"));
	assert_false(profiles_explain(profiles, &change, 1, 100 * NS_PER_S));
}

static struct profiles *job(double steady_s, double parse_s, double wait_s, const char *peer)
{
	begin(steady_s + parse_s + wait_s);
	spend(0, steady_s, THREAD_BUSY, "steady", "");
	spend(steady_s, steady_s + parse_s, THREAD_BUSY, "parse", "");
	spend(steady_s + parse_s, steady_s + parse_s + wait_s, THREAD_WAITS_FOR_NETWORK, "fetch", peer);
	finish();

	struct profiles *made = profiles;

	profiles = NULL;
	return made;
}

static void the_function_and_the_wait_that_grew_are_named(void **state)
{
	struct profiles *before = job(4, 1, 1, "db:1"), *after = job(4.5, 3, 2, "db:2");
	struct profiles *moved = job(4, 1, 1, "db:2");
	struct growths growths;

	(void)state;
	assert_int_equal(growths_find(&growths, before, after), 0);
	assert_int_equal(growths.length, 2);
	assert_true(text_equal(growths.growth[0].entry.function, text_of("parse")));
	assert_true(fabs(growths.growth[0].after_s - growths.growth[0].before_s - 2) < 0.01);
	assert_true(text_equal(growths.growth[1].entry.peer, text_of("db:2")));
	assert_int_equal(growths_find(&growths, before, moved), 0);
	assert_int_equal(growths.length, 0);
	profiles_free(before);
	profiles_free(after);
	profiles_free(moved);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(work_and_then_a_wait_are_two_phases),
		cmocka_unit_test(whoever_waits_for_the_workers_is_not_the_answer),
		cmocka_unit_test(a_lock_counts_when_nothing_else_goes_on),
		cmocka_unit_test(a_loop_is_one_phase),
		cmocka_unit_test(a_busy_machine_makes_no_phase),
		cmocka_unit_test(endless_names_take_bounded_memory_and_lose_no_time),
		cmocka_unit_test(phases_cover_the_run_and_never_hold_more_than_its_time),
		cmocka_unit_test(only_a_change_of_phase_is_explained),
		cmocka_unit_test(the_function_and_the_wait_that_grew_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
