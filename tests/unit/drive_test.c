#include "tests/unit/unit.h"

#include "base/macros.h"
#include "base/random.h"
#include "dsp/drive.h"

#include <math.h>

#define BLOCK_S (32.0 / 48000)

/* Evenly spaced events, or random ones if given a seed. */
static void feed(struct drive *drive, double per_s, float quality, double seconds, uint64_t *seed)
{
	double next_s = 0;

	for (long block = 1; (double)block * BLOCK_S <= seconds; block++) {
		float n_events = 0;

		while (next_s < (double)block * BLOCK_S) {
			next_s += (seed ? -log1p(-random_unit(seed)) : 1) / per_s;
			n_events++;
		}
		drive_advance(drive, (float)BLOCK_S, lanes_of(n_events), lanes_of(n_events * quality));
	}
}

static void even_stream_reads_true(void **unused)
{
	static const float rates[] = { 0.5F, 2, 30, 440, 20000, 1e6F };

	(void)unused;
	for (size_t i = 0; i < COUNT_OF(rates); i++) {
		struct drive drive = { 0 };

		feed(&drive, rates[i], 0.25F, 0.3 + 30 / rates[i], NULL);
		assert_float_equal(drive.rate[0] / rates[i], 1, 0.02F);
		assert_float_equal(drive.mean_quality[0], 0.25F, 1e-4F);
	}
}

static void random_stream_reads_steadily(void **unused)
{
	struct drive drive = { 0 };
	uint64_t seed = 1;
	float sum = 0;
	float squares = 0;

	(void)unused;
	for (int i = 0; i < 100; i++) {
		feed(&drive, 2000, 0.5F, 0.3, &seed);

		const float error = drive.rate[0] / 2000 - 1;

		sum += error;
		squares += error * error;
	}
	/* A window that fades over 132 events leaves a spread of 1 / sqrt(2 * 132), or 6%. */
	assert_float_equal(sum / 100, 0, 0.02F);
	assert_float_equal(sqrtf(squares / 100), 0, 0.075F);
}

static void lone_event_is_slow_and_has_its_own_quality(void **unused)
{
	struct drive drive = { 0 };

	(void)unused;
	feed(&drive, 5000, 0.1F, 1, NULL);
	drive_advance(&drive, 3600, lanes_of(0), lanes_of(0));
	drive_advance(&drive, (float)BLOCK_S, lanes_of(1), lanes_of(0.9F));
	assert_true(drive.rate[0] < 1);
	assert_float_equal(drive.mean_quality[0], 0.9F, 1e-6F);
}

static void rate_falls_in_a_stall_and_is_soon_back(void **unused)
{
	struct drive drive = { 0 };

	(void)unused;
	feed(&drive, 500, 0.5F, 1, NULL);
	drive_advance(&drive, 1, lanes_of(0), lanes_of(0));
	assert_in_range(drive.rate[0], 0, 10);
	feed(&drive, 500, 0.5F, 0.05, NULL);
	assert_in_range(drive.rate[0], 450, 550);
}

static void flood_is_forgotten_within_a_few_slow_events(void **unused)
{
	struct drive drive = { 0 };

	(void)unused;
	feed(&drive, 20000, 1, 1, NULL);
	feed(&drive, 5, 0, 2.1, NULL);
	assert_in_range(drive.rate[0], 4, 10);
}

static void short_bursts_read_as_their_mean(void **unused)
{
	struct drive drive = { 0 };

	(void)unused;
	for (int i = 0; i < 30; i++) {
		drive_advance(&drive, 0.098F, lanes_of(0), lanes_of(0));
		feed(&drive, 5000, 0.5F, 0.002, NULL);
	}
	assert_in_range(drive.rate[0], 60, 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(even_stream_reads_true),
		cmocka_unit_test(random_stream_reads_steadily),
		cmocka_unit_test(lone_event_is_slow_and_has_its_own_quality),
		cmocka_unit_test(rate_falls_in_a_stall_and_is_soon_back),
		cmocka_unit_test(flood_is_forgotten_within_a_few_slow_events),
		cmocka_unit_test(short_bursts_read_as_their_mean),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
