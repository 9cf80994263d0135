#include "wire/sequence.h"

#include "base/random.h"
#include "tests/unit/unit.h"

/* Any of a sender's first datagrams may be lost, repeated or overtaken, the very first included. The parts of
 * a split flush do not start in the order of their numbers. */
static void loss_is_exact_from_the_first_datagram_in_any_order(void **state)
{
	enum { N_SENT = 12 };

	(void)state;
	for (uint64_t round = 0; round < 5000; round++) {
		uint64_t seed = round;
		const uint32_t first = round % 2 ? 0 : UINT32_MAX - 5;
		struct sequence sequence = { 0 };
		uint64_t n_lost = 0;
		uint32_t seen = 0;

		for (int i = 0; i < N_SENT; i++) {
			const uint32_t nth = random_below(&seed, N_SENT);

			assert_int_equal(sequence_accept(&sequence, first + nth, nth % 5, &n_lost),
			                 !(seen >> nth & 1));
			seen |= 1U << nth;
			assert_int_equal(n_lost, 32 - __builtin_clz(seen) - __builtin_ctz(seen) -
			                                 __builtin_popcount(seen));
		}
	}
}

static void a_duplicate_is_known_for_the_length_of_the_window(void **state)
{
	struct sequence sequence = { 0 };
	uint64_t n_lost = 0;

	(void)state;
	for (uint32_t i = 0; i <= SEQUENCE_WINDOW; i++)
		assert_true(sequence_accept(&sequence, i, i, &n_lost));
	assert_false(sequence_accept(&sequence, 1, 1, &n_lost));
	assert_true(sequence_accept(&sequence, 0, 0, &n_lost));
	assert_int_equal(n_lost, 0);
}

static void counting_from_zero_again_is_no_loss_wherever_the_listener_came_in(void **state)
{
	(void)state;
	for (uint32_t joined = 1; joined < 3000; joined += joined / 2 + 1) {
		struct sequence sequence = { 0 };
		uint64_t n_lost = 0;

		assert_true(sequence_accept(&sequence, joined, 0, &n_lost));
		for (uint32_t i = 0; i < 100; i++)
			assert_true(sequence_accept(&sequence, i, 1 + i, &n_lost));
		assert_int_equal(n_lost, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loss_is_exact_from_the_first_datagram_in_any_order),
		cmocka_unit_test(a_duplicate_is_known_for_the_length_of_the_window),
		cmocka_unit_test(counting_from_zero_again_is_no_loss_wherever_the_listener_came_in),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
