#include "dsp/room.h"

#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RATE = 48000, N_BLOCKS = 3 * RATE / BLOCK_FRAMES, N_FRAMES = N_BLOCKS * BLOCK_FRAMES };

static float response[2][N_FRAMES];

/* Fills response with what a click of unit power gives. Returns for how many frames the room sounded. */
static size_t click(unsigned sample_rate, float decay_s)
{
	struct room *room = calloc(1, sizeof(*room));
	const struct stereo_block input = { { { (float)M_SQRT1_2 }, { (float)M_SQRT1_2 } } };
	size_t at = 0;

	memset(response, 0, sizeof(response));
	room_init(room, sample_rate);
	do {
		struct stereo_block out;

		room_render(room, at ? NULL : &input, decay_s, &out, 1);
		for (int side = 0; side < 2; side++)
			memcpy(response[side] + at, out.side[side], sizeof(out.side[side]));
		at += BLOCK_FRAMES;
	} while (room->is_sounding && at < N_FRAMES);
	free(room);
	return at;
}

static double product(int a, int b, double from_s, double to_s, unsigned sample_rate)
{
	double sum = 0;

	for (size_t i = (size_t)(from_s * sample_rate); i < (size_t)(to_s * sample_rate); i++)
		sum += (double)response[a][i] * response[b][i];
	return sum;
}

static double db_between(double from_s, double to_s, unsigned sample_rate)
{
	return 10 *
	       log10(product(0, 0, from_s, to_s, sample_rate) + product(1, 1, from_s, to_s, sample_rate));
}

static void decay_is_the_time_to_fall_60_db_at_every_rate(void **state)
{
	static const unsigned rates[] = { 8000, 44100, 96000, ROOM_RATE_MAX };

	(void)state;
	for (size_t i = 0; i < sizeof(rates) / sizeof(*rates); i++) {
		click(rates[i], 0.3F);

		/* A click is mostly treble, which dies sooner. */
		const double fall = db_between(0.1, 0.2, rates[i]) - db_between(0.25, 0.35, rates[i]);

		assert_in_range(lround(fall), 29, 36);
	}
}

static void the_sides_are_uncorrelated_and_keep_the_power_at_any_decay(void **state)
{
	static const float decays_s[] = { ROOM_DECAY_MIN_S, 1, ROOM_DECAY_MAX_S };

	(void)state;
	for (size_t i = 0; i < sizeof(decays_s) / sizeof(*decays_s); i++) {
		click(RATE, decays_s[i]);
		assert_true(fabs(db_between(0, 3, RATE)) < 3);
		assert_true(fabs(product(0, 1, 0, 3, RATE)) < 0.1 * product(0, 0, 0, 3, RATE));
	}
}

/* In noise, 32% of the frames are beyond one standard deviation. Among separate echoes, few are. */
static void echoes_soon_fuse(void **state)
{
	enum { FROM = RATE / 10, LENGTH = RATE / 20 };
	size_t n_beyond = 0;

	(void)state;
	click(RATE, 1);

	const double deviation = sqrt(product(0, 0, 0.1, 0.15, RATE) / LENGTH);

	for (size_t i = FROM; i < FROM + LENGTH; i++)
		n_beyond += fabsf(response[0][i]) > deviation;
	assert_in_range(100 * n_beyond / LENGTH, 25, 38);
}

/* Of 2,000 frequencies in noise, the strongest is about 9 dB over the mean. A mode that rings is far more. */
static void no_mode_stands_out_of_the_tail(void **state)
{
	enum { LOWEST_HZ = 100, N_BINS = 2000 };
	double sum = 0;
	double most = 0;

	(void)state;
	click(RATE, 2);
	for (int hz = LOWEST_HZ; hz < LOWEST_HZ + N_BINS; hz++) {
		const double turn = 2 * cos(2 * M_PI * hz / RATE);
		double last = 0;
		double before = 0;

		for (size_t i = RATE / 2; i < 3 * RATE / 2; i++) {
			const double next = response[0][i] + turn * last - before;

			before = last;
			last = next;
		}

		const double power = last * last + before * before - turn * last * before;

		sum += power;
		most = fmax(most, power);
	}
	assert_true(10 * log10(most / (sum / N_BINS)) < 12);
}

static void it_stops_once_it_cannot_be_heard(void **state)
{
	const size_t n_frames = click(RATE, 1);

	(void)state;
	assert_in_range(n_frames, RATE, 2 * RATE);
	for (size_t i = n_frames - RATE / 10; i < n_frames; i++)
		assert_true(fabsf(response[0][i]) < 1e-5F);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decay_is_the_time_to_fall_60_db_at_every_rate),
		cmocka_unit_test(the_sides_are_uncorrelated_and_keep_the_power_at_any_decay),
		cmocka_unit_test(echoes_soon_fuse),
		cmocka_unit_test(no_mode_stands_out_of_the_tail),
		cmocka_unit_test(it_stops_once_it_cannot_be_heard),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
