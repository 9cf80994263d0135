#include "insight/surprises.h"

#include "base/macros.h"
#include "base/random.h"
#include "tests/unit/traffic.h"
#include "tests/unit/unit.h"

#include <math.h>

static struct surprises found;

static size_t ask(double at_s)
{
	hear_until(at_s);
	return observe_surprises(insight, &found, ns_at(at_s));
}

static void assert_surprise(size_t index, enum change_kind change, double at_s, double before, double after)
{
	const struct change *surprise = &found.surprise[index];

	assert_true(index < found.length);
	assert_string_equal(change_name(surprise->kind), change_name(change));
	assert_float_equal(((double)(surprise->at_ns - START_NS) / NS_PER_S), at_s, 0.8);
	assert_float_equal(surprise->before.value, before, (0.15 * before));
	assert_float_equal(surprise->after.value, after, (0.15 * after));
}

static void ten_minutes_of_steady_random_traffic_raise_nothing(void **state)
{
	const struct traffic mix[] = {
		{ "a", .rate = 0.5, .quality = 0.5F, .spread = 0.2F },
		{ "b", .rate = 4, .quality = 0.5F, .spread = 0.06F },
		{ "c", .rate = 30, .quality = 0.2F, .spread = 0.1F },
		{ "d", .rate = 400, .quality = 0.5F, .spread = 0.3F },
		{ "e", .rate = 3000, .quality = 0.4F },
		{ "f", .rate = 200, .quality = 0.4F, .spread = 0.05F, .clump = 20 },
	};
	size_t n_raised = 0;

	(void)state;
	for (int second = 0; second < 600; second++) {
		for (size_t i = 0; i < COUNT_OF(mix); i++)
			send_traffic(mix[i], second, second + 1);
		n_raised += ask(second + 1);
	}
	assert_int_equal(n_raised, 0);
}

static void each_kind_of_change_is_named_with_its_time_and_figures(void **state)
{
	static const struct {
		enum change_kind change;
		double rate[2];
		float quality[2];
	} cases[] = {
		{ STARTED, { 0, 100 }, { 0.5F, 0.5F } },     { STOPPED, { 100, 0 }, { 0.5F, 0.5F } },
		{ FASTER, { 100, 200 }, { 0.5F, 0.5F } },    { SLOWER, { 5000, 2500 }, { 0.5F, 0.5F } },
		{ HEAVIER, { 100, 100 }, { 0.4F, 0.468F } }, { LIGHTER, { 20, 20 }, { 0.7F, 0.3F } },
	};

	for (size_t i = 0; i < 20 * COUNT_OF(cases); i++) {
		const __typeof__(cases[0]) *each = &cases[i % COUNT_OF(cases)];
		const double at_s = 10 + 10 * random_unit(&seed);
		const bool is_rate = each->change <= SLOWER;

		tear_down(state);
		set_up(state);
		send_traffic((struct traffic){ "other", .rate = 50, .quality = 0.5F }, 0, at_s + 32);
		for (int half = 0; half < 2; half++)
			if (each->rate[half] > 0)
				send_traffic((struct traffic){ .rate = each->rate[half],
				                               .quality = each->quality[half],
				                               .spread = 0.05F },
				             half ? at_s : 0, half ? at_s + 32 : at_s);
		assert_int_equal(ask(at_s + 5), 1);
		assert_surprise(0, each->change, at_s, is_rate ? each->rate[0] : each->quality[0],
		                is_rate ? each->rate[1] : each->quality[1]);
		assert_int_equal(ask(at_s + 31.5), 0);
	}
}

static void an_outlier_comes_with_its_own_note(void **state)
{
	(void)state;
	send_traffic((struct traffic){ .note = "usual", .rate = 2000, .quality = 0.3F, .spread = 0.03F }, 0,
	             20);
	emit((struct traffic){ .note = "the slow one", .quality = 0.9F }, 13.1);
	assert_int_equal(ask(20), 1);
	assert_surprise(0, OUTLIER, 13.1, 0.3, 0.9);
	assert_true(text_equal(kept_text(&found.surprise[0].note), text_of("the slow one")));
}

static void a_stall_outranks_a_doubling_and_a_hiccup_is_nothing(void **state)
{
	(void)state;
	send_traffic((struct traffic){ "busier", .rate = 1000 }, 0, 15);
	send_traffic((struct traffic){ "busier", .rate = 2000 }, 15, 20);
	send_traffic((struct traffic){ .rate = 500 }, 0, 5);
	send_traffic((struct traffic){ .rate = 500 }, 5.1, 10);
	send_traffic((struct traffic){ .rate = 500 }, 12, 20);
	assert_int_equal(ask(20), 3);
	assert_int_equal(found.surprise[0].kind + found.surprise[1].kind, STARTED + STOPPED);
	assert_surprise(2, FASTER, 15, 1000, 2000);
}

static void a_program_that_comes_and_goes_is_one_surprise(void **state)
{
	(void)state;
	send_traffic((struct traffic){ "a", .rate = 20 }, 10, 20);
	send_traffic((struct traffic){ "b", .rate = 300 }, 10, 20);
	send_traffic((struct traffic){ "c", .rate = 100 }, 10, 20);
	assert_int_equal(ask(15), 1);
	assert_surprise(0, STARTED, 10, 0, 300);
	hear_until(20);
	insight_goodbye(insight, text_of("host/app"), ns_at(20));
	assert_int_equal(ask(25), 1);
	assert_surprise(0, STOPPED, 20, 300, 0);
}

static void a_lost_source_comes_first_each_time(void **state)
{
	const struct traffic lost = { "earshot.source.lost", .note = "silent" };

	(void)state;
	send_traffic((struct traffic){ .rate = 5000 }, 0, 6);
	emit(lost, 9.5);
	assert_int_equal(ask(10), 2);
	assert_surprise(0, STARTED, 9.5, 0, 1);
	assert_int_equal(ask(45), 0);
	emit(lost, 50);
	assert_int_equal(ask(51), 1);
	assert_surprise(0, STARTED, 50, 0, 1);
	assert_true(text_equal(kept_text(&found.surprise[0].note), text_of("silent")));
}

static void a_lost_source_is_named_however_many_cogs_are_busy(void **state)
{
	(void)state;
	for (int i = 0; i < 2 * INSIGHT_SERIES_MAX; i++) {
		char source[32];

		snprintf(source, sizeof(source), "host%d", i / 2);
		emit_now((struct traffic){ .source = source }, 1 + i * 1e-4);
	}
	emit((struct traffic){ "earshot.source.lost", .source = "another" }, 5);
	assert_true(ask(6) > 0);
	assert_true(text_equal(kept_text(&found.surprise[0].source), text_of("another")));
}

static void an_exit_hides_neither_a_stall_nor_a_slowing(void **state)
{
	(void)state;
	send_traffic((struct traffic){ "stalls", .rate = 200 }, 0, 6);
	send_traffic((struct traffic){ "stalls", .rate = 200 }, 8, 14);
	send_traffic((struct traffic){ "slows", .rate = 200 }, 0, 10);
	send_traffic((struct traffic){ "slows", .rate = 80 }, 10, 14);
	hear_until(14);
	insight_goodbye(insight, text_of("host/app"), ns_at(14));
	assert_int_equal(ask(30), 4);
	assert_surprise(found.surprise[0].kind == STARTED, STOPPED, 6, 200, 0);
	assert_surprise(2, SLOWER, 10, 200, 80);
	assert_surprise(3, STOPPED, 14, 200, 0);
}

static void a_first_error_is_named_alone(void **state)
{
	(void)state;
	send_traffic((struct traffic){ .rate = 100 }, 0, 50);
	emit((struct traffic){ "log.error", .note = "disk full", .quality = 0.8F }, 45);
	assert_int_equal(ask(50), 1);
	assert_surprise(0, STARTED, 45, 0, 1);
	assert_true(text_equal(kept_text(&found.surprise[0].note), text_of("disk full")));
}

static void endless_names_and_huge_counts_hide_no_change(void **state)
{
	char type[16];

	(void)state;
	for (int step = 0; step < 20000; step++) {
		const struct events huge = { text_of("huge"), .start_ns = ns_at(step / 1e3),
			                     .span_ns = NS_PER_MS, .count = UINT64_MAX };

		snprintf(type, sizeof(type), "name.%d", step);
		observe(cogs, NULL, insight, &huge, huge.start_ns);
		emit_now((struct traffic){ .clump = step < 15000 ? 1 : 5 }, step / 1e3);
		emit_now((struct traffic){ .type = type }, step / 1e3);
	}
	assert_int_equal(insight_length(insight), INSIGHT_SERIES_MAX);
	assert_int_equal(ask(20), 1);
	assert_surprise(0, FASTER, 15, 1000, 5000);
}

/* As when sqlite3 leaves a transaction, and syncs for every row. */
static void a_storm_out_of_a_trickle_outranks_an_old_start(void **state)
{
	for (size_t has_busier = 0; has_busier < 2; has_busier++) {
		tear_down(state);
		set_up(state);
		send_traffic((struct traffic){ "mem.alloc", .rate = 100 }, 0, 21);
		send_traffic((struct traffic){ "fs.write", .rate = 150 }, 3, 21);
		for (int at_s = 0; at_s < 18; at_s += 4)
			emit((struct traffic){ .type = "fs.sync" }, at_s + 0.1);
		send_traffic((struct traffic){ "fs.sync", .rate = 300 }, 18, 21);
		/* It stays ahead of a lesser change in a far busier cog. */
		if (has_busier) {
			send_traffic((struct traffic){ "mem.free", .rate = 3e4, .clump = 100 }, 0, 18);
			send_traffic((struct traffic){ "mem.free", .rate = 1e6, .clump = 100 }, 18, 21);
		}
		assert_int_equal(ask(21), 2 + has_busier);
		assert_true(text_equal(kept_text(&found.surprise[0].type), text_of("fs.sync")));
	}
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(ten_minutes_of_steady_random_traffic_raise_nothing),
		CASE(each_kind_of_change_is_named_with_its_time_and_figures),
		CASE(an_outlier_comes_with_its_own_note),
		CASE(a_stall_outranks_a_doubling_and_a_hiccup_is_nothing),
		CASE(a_program_that_comes_and_goes_is_one_surprise),
		CASE(a_lost_source_comes_first_each_time),
		CASE(a_lost_source_is_named_however_many_cogs_are_busy),
		CASE(an_exit_hides_neither_a_stall_nor_a_slowing),
		CASE(a_storm_out_of_a_trickle_outranks_an_old_start),
		CASE(a_first_error_is_named_alone),
		CASE(endless_names_and_huge_counts_hide_no_change),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
