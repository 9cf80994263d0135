#include "server/intake/senders.h"

#include "base/random.h"
#include "tests/unit/unit.h"

static void loss_and_duplicates_are_exact_under_reordering_and_wrap(void **state)
{
	enum { N_SENT = 20000, REACH = 200 };
	static uint32_t arrivals[2 * N_SENT];

	(void)state;
	for (uint64_t round = 0; round < 20; round++) {
		uint64_t seed = round;
		struct sequence sequence = { 0 };
		uint64_t n_missed = 0;
		uint32_t n_arrivals = 0;
		uint32_t n_lost = 0;
		uint32_t n_accepted = 0;

		for (uint32_t i = 0; i < N_SENT; i++) {
			const uint32_t n_copies = i == 0 || i == N_SENT - 1 ? 1 : random_below(&seed, 3);

			n_lost += !n_copies;
			for (uint32_t copy = 0; copy < n_copies; copy++)
				arrivals[n_arrivals++] = i;
		}
		for (uint32_t i = 1; i + REACH < n_arrivals; i += 7) {
			const uint32_t other = i + random_below(&seed, REACH);
			const uint32_t kept = arrivals[i];

			arrivals[i] = arrivals[other];
			arrivals[other] = kept;
		}
		for (uint32_t i = 0; i < n_arrivals; i++)
			n_accepted += sequence_accept(&sequence, UINT32_MAX - 5000 + arrivals[i], arrivals[i],
			                              &n_missed);
		assert_int_equal(n_accepted, N_SENT - n_lost);
		assert_int_equal(n_missed, n_lost);
	}
}

static void a_sender_that_counts_from_zero_again_is_heard(void **state)
{
	struct sequence sequence = { 0 };
	uint64_t n_missed = 0;

	(void)state;
	for (uint32_t i = 0; i < 30; i++)
		assert_true(sequence_accept(&sequence, i % 10, i, &n_missed));
	assert_int_equal(n_missed, 0);
}

static void endless_one_off_senders_do_not_push_out_a_regular_one(void **state)
{
	struct senders *senders = senders_new(1);

	(void)state;
	senders_find(senders, 0);
	senders_find(senders, 0)->sequence.highest = 7;
	for (uint64_t id = 1; id < 3 * (uint64_t)SENDERS_MAX; id++) {
		assert_int_equal(senders_find(senders, id)->sequence.highest, 0);
	}
	assert_int_equal(senders_find(senders, 0)->sequence.highest, 7);
	senders_free(senders);
}

static void senders_of_the_past_make_way(void **state)
{
	struct senders *senders = senders_new(1);

	(void)state;
	for (uint64_t i = 0; i < 2 * (uint64_t)SENDERS_MAX; i++)
		senders_find(senders, 1000 + i / 2);
	for (uint32_t round = 0; round < 3; round++)
		for (uint64_t id = 0; id < 1000; id++)
			assert_int_equal(senders_find(senders, id)->sequence.highest++, round);
	senders_free(senders);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loss_and_duplicates_are_exact_under_reordering_and_wrap),
		cmocka_unit_test(a_sender_that_counts_from_zero_again_is_heard),
		cmocka_unit_test(endless_one_off_senders_do_not_push_out_a_regular_one),
		cmocka_unit_test(senders_of_the_past_make_way),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
