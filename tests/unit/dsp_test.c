/* The pieces that effects are made of, against the maths that they stand for. */
#include "tests/unit/unit.h"

#include "dsp/filter.h"
#include "dsp/motion.h"
#include "dsp/ramp.h"
#include "dsp/wave.h"

enum { RATE = 48000 };

#define FRAME_S (1.0F / RATE)

static void curves_match_the_c_library(void **unused)
{
	(void)unused;
	for (int i = -1000; i <= 1000; i++) {
		const float x = (float)i / 1000;

		assert_float_equal(lanes_sine(lanes_of(x))[0], sinf(x * DSP_TAU / 2), 3e-5F);
		assert_float_equal(lanes_exp2(lanes_of(17 * x))[1] / exp2f(17 * x), 1, 1.1e-5F);
		assert_float_equal(lanes_log2(lanes_of(exp2f(17 * x)))[2], 17 * x, 1e-4F);
	}
}

static void waves_are_their_series(void **unused)
{
	(void)unused;
	for (int i = -100; i < 100; i++) {
		const float phase = (float)i / 100;
		float full = 0;
		float hollow = 0;

		for (int k = 0; k < 40; k++) {
			full += powf(0.7F, (float)k) * sinf((float)(k + 1) * phase * DSP_TAU / 2);
			hollow += powf(0.7F, (float)k) * sinf((float)(2 * k + 1) * phase * DSP_TAU / 2);
		}
		assert_float_equal(wave_full(lanes_of(phase), lanes_of(0.7F))[0], full, 1e-3F);
		assert_float_equal(wave_hollow(lanes_of(phase), lanes_of(0.7F))[0], hollow, 1e-3F);
	}
}

static void resonator_keeps_its_pitch_and_decay(void **unused)
{
	const struct resonator_tuning tuning = resonator_tune(lanes_of(1000), lanes_of(0.1F), FRAME_S);
	struct resonator resonator = { 0 };
	lanes out = { 0 };

	(void)unused;
	/* To the crest after a hundred cycles. */
	for (int i = 0; i < RATE / 10 + 12; i++)
		out = resonator_next(&resonator, &tuning, lanes_of(i == 0 ? 1 : 0));
	assert_float_equal(out[0], expf(-1), 0.003F);
}

static void band_of_noise_has_unit_power(void **unused)
{
	const lanes hz = { 300, 700, 1500, 3000 };
	const struct filter_tuning tuning = filter_tune(hz, lanes_of(4), FRAME_S);
	const lanes level = wave_noise_level(hz / 4, FRAME_S);
	struct filter filter = { 0 };
	lanes_bits noise = { 1, 2, 3, 4 };
	lanes energy = { 0 };

	(void)unused;
	for (int i = 0; i < 4 * RATE; i++) {
		const lanes band = filter_next(&filter, &tuning, level * wave_noise(&noise)).band;

		energy += band * band;
	}
	for (int lane = 0; lane < N_LANES; lane++)
		assert_float_equal(energy[lane] / (4 * RATE), 1, 0.15F);
}

static void ramp_arrives_on_the_last_frame_unless_it_jumps(void **unused)
{
	lanes last = lanes_of(1);
	struct ramp ramp = ramp_to(&last, lanes_of(1 + BLOCK_FRAMES), (lanes_int){ 0, -1 });

	(void)unused;
	for (int i = 0; i < BLOCK_FRAMES; i++) {
		const lanes value = ramp_next(&ramp);

		assert_int_equal(value[0], i + 2);
		assert_int_equal(value[1], last[1]);
	}
}

static void outlier_is_accented_and_spread_is_not(void **unused)
{
	struct effect_block block = { .frame_s = FRAME_S, .rate = lanes_of(1500) };
	struct motion motion = { 0 };
	struct motion_block now;
	lanes_bits noise = { 1, 2, 3, 4 };

	(void)unused;
	block.count[7] = lanes_of(1);
	block.mean_quality = lanes_of(0.3F);
	for (int i = 0; i < 3000; i++) {
		block.quality[7] = 0.6F * lanes_random(&noise);
		motion_advance(&motion, &block, 0.05F, &now);
		assert_true(i < 100 || now.accent[7][0] < 0.05F);
	}
	block.quality[7] = lanes_of(1);
	motion_advance(&motion, &block, 0.05F, &now);
	assert_float_equal(now.accent[7][0], 0.4F, 0.03F);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(curves_match_the_c_library),
		cmocka_unit_test(waves_are_their_series),
		cmocka_unit_test(resonator_keeps_its_pitch_and_decay),
		cmocka_unit_test(band_of_noise_has_unit_power),
		cmocka_unit_test(ramp_arrives_on_the_last_frame_unless_it_jumps),
		cmocka_unit_test(outlier_is_accented_and_spread_is_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
