#include "tests/unit/unit.h"

#include "base/macros.h"
#include "base/random.h"
#include "dsp/limiter.h"

#include <math.h>
#include <string.h>

enum { RATE = 48000, N_BLOCKS = 3000, N_FRAMES = N_BLOCKS * BLOCK_FRAMES };

/* -1 dBFS. */
#define CEILING 0.89125F

static struct stereo_block in[N_BLOCKS + LIMITER_BLOCKS];
static struct stereo_block out[N_BLOCKS];

static float *sample(struct stereo_block *blocks, int side, int frame)
{
	return &blocks[frame / BLOCK_FRAMES].side[side][frame % BLOCK_FRAMES];
}

static float gain_at(int side, int frame)
{
	return *sample(out, side, frame) / *sample(in, side, frame);
}

static void limit(void)
{
	struct limiter limiter;
	struct stereo_block silence = { 0 };

	limiter_init(&limiter, (float)BLOCK_FRAMES / RATE);
	memcpy(out, in, sizeof(out));
	for (int i = 0; i < N_BLOCKS + LIMITER_BLOCKS; i++)
		limiter_apply(&limiter, &in[i], i < LIMITER_BLOCKS ? &silence : &out[i - LIMITER_BLOCKS]);
}

static void fill_with_tone(float hz, float level)
{
	for (int i = 0; i < N_FRAMES; i++)
		*sample(in, 0, i) = *sample(in, 1, i) = level * (float)cos(2 * M_PI * hz * i / RATE);
}

static void quiet_audio_is_untouched(void **unused)
{
	(void)unused;
	fill_with_tone(440, 0.89F);
	limit();
	assert_memory_equal(in, out, sizeof(out));
}

static void nothing_passes_the_ceiling(void **unused)
{
	(void)unused;
	for (uint64_t trial = 1; trial <= 20; trial++) {
		uint64_t seed = trial;
		const double loudest_db = 4 * (double)trial;

		fill_with_tone(1000, 0.8F);
		for (uint64_t i = 0; i < trial * trial * 4; i++) {
			const uint64_t place = random_next(&seed);
			const double level = pow(10, loudest_db * random_unit(&seed) / 20);

			*sample(in, (int)(place & 1), (int)(place / 2 % N_FRAMES)) *= (float)level;
		}
		limit();
		for (int i = 0; i < N_FRAMES; i++)
			assert_true(fabsf(*sample(out, 0, i)) <= CEILING &&
			            fabsf(*sample(out, 1, i)) <= CEILING);
	}
}

static void loud_low_note_is_not_distorted(void **unused)
{
	(void)unused;
	fill_with_tone(41, 4);
	limit();
	for (int i = RATE / 2; i < N_FRAMES; i++)
		assert_float_equal(*sample(out, 0, i), *sample(in, 0, i) * CEILING / 4, 0.005F);
}

static void both_sides_duck_smoothly_and_recover(void **unused)
{
	(void)unused;
	fill_with_tone(0, 0.5F);
	*sample(in, 0, 1000) = 9;
	limit();
	assert_float_equal(gain_at(1, 1000), 0.1F, 0.002F);
	for (int i = 1; i < N_FRAMES; i++) {
		assert_float_equal(gain_at(0, i), gain_at(1, i), 1e-6F);
		assert_float_equal(gain_at(1, i), gain_at(1, i - 1), 1.0F / LIMITER_FRAMES);
	}
	assert_true(gain_at(1, RATE) == 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quiet_audio_is_untouched),
		cmocka_unit_test(nothing_passes_the_ceiling),
		cmocka_unit_test(loud_low_note_is_not_distorted),
		cmocka_unit_test(both_sides_duck_smoothly_and_recover),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
