#include "server/play/audio_clock.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

#define PERIOD_NS (5 * NS_PER_MS)

struct card {
	struct audio_clock clock;
	int64_t audio_ns, origin_ns, last_estimate_ns;
	double drift;
	uint64_t seed;
};

/* How far the estimate moved from one period to the next, and how far it was from the truth, at most. */
struct errors {
	int64_t step_ns, offset_ns;
};

static struct errors run(struct card *card, int seconds)
{
	struct errors worst = { 0 };

	for (int i = 0; i < seconds * 200; i++, card->audio_ns += PERIOD_NS) {
		const int64_t jitter_ns = i % 3 ? random_below(&card->seed, 4 * NS_PER_MS) : 0;
		const int64_t estimate_ns =
			audio_clock_update(&card->clock, card->origin_ns + card->audio_ns + jitter_ns,
		                           card->audio_ns, PERIOD_NS);

		worst.step_ns =
			MAX(worst.step_ns, card->audio_ns ? llabs(estimate_ns - card->last_estimate_ns) : 0);
		worst.offset_ns = MAX(worst.offset_ns, llabs(card->origin_ns - estimate_ns));
		card->last_estimate_ns = estimate_ns;
		card->origin_ns += (int64_t)(card->drift * PERIOD_NS);
	}
	return worst;
}

static void late_wakes_do_not_move_it(void **state)
{
	const struct errors errors = run(&(struct card){ .origin_ns = 1000 * NS_PER_S }, 60);

	(void)state;
	assert_int_equal(errors.step_ns, 0);
	assert_in_range(errors.offset_ns, 0, NS_PER_MS);
}

static void drift_is_followed_without_a_step(void **state)
{
	(void)state;
	for (int sign = -1; sign <= 1; sign += 2) {
		const struct errors errors = run(&(struct card){ .drift = sign * 200e-6 }, 3600);

		assert_in_range(errors.step_ns, 1, 2 * NS_PER_US);
		assert_in_range(errors.offset_ns, 0, 3 * NS_PER_MS);
	}
}

static void xruns_outages_and_freewheeling_leave_no_shift(void **state)
{
	const int64_t jumps_ms[] = { 4, 30, 5000, -60000 };
	struct card card = { .origin_ns = 1000 * NS_PER_S };

	(void)state;
	run(&card, 1);
	for (size_t i = 0; i < COUNT_OF(jumps_ms); i++) {
		card.origin_ns += jumps_ms[i] * NS_PER_MS;
		assert_in_range(run(&card, 2).offset_ns, 0, 32 * NS_PER_MS);
		assert_int_equal(run(&card, 1).offset_ns, NS_PER_MS);
	}
}

static void reported_xruns_are_made_good_within_16_periods(void **state)
{
	struct card card = { .origin_ns = 1000 * NS_PER_S };
	int64_t estimate_ns = 0;

	(void)state;
	run(&card, 1);
	card.origin_ns += 30 * NS_PER_MS;
	for (uint64_t n_xruns = 1; n_xruns <= 16; n_xruns++, card.audio_ns += PERIOD_NS) {
		audio_clock_count_xruns(&card.clock, n_xruns);
		estimate_ns = audio_clock_update(&card.clock, card.origin_ns + card.audio_ns, card.audio_ns,
		                                 PERIOD_NS);
	}
	assert_int_equal(card.origin_ns - estimate_ns, AUDIO_CLOCK_LEAD_NS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(late_wakes_do_not_move_it),
		cmocka_unit_test(drift_is_followed_without_a_step),
		cmocka_unit_test(xruns_outages_and_freewheeling_leave_no_shift),
		cmocka_unit_test(reported_xruns_are_made_good_within_16_periods),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
