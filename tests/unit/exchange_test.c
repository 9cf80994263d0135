#include "probes/cpu/wait/exchange.h"
#include "tests/unit/unit.h"

/* The counters are: bytes sent and received, segments unacknowledged, and ms since sent, received and acked.
 */
static bool is_unanswered(struct exchange *exchange, struct tcp_counters counters)
{
	exchange_update(exchange, &counters);
	return exchange->is_unanswered;
}

static void whoever_spoke_last_is_waiting(void **state)
{
	struct exchange exchange = { 0 };

	(void)state;
	assert_false(is_unanswered(&exchange, (struct tcp_counters){ 0, 0, 0, 50, 50, 50 }));
	assert_true(is_unanswered(&exchange, (struct tcp_counters){ 9, 0, 0, 50, 50, 50 }));
	assert_false(is_unanswered(&exchange, (struct tcp_counters){ 9, 5, 0, 90, 20, 20 }));
	assert_true(is_unanswered(&exchange, (struct tcp_counters){ 18, 5, 0, 10, 70, 10 }));
}

static void a_late_acknowledgement_breaks_a_tie_unless_it_is_a_keep_alive(void **state)
{
	(void)state;
	assert_false(is_unanswered(&(struct exchange){ 0 }, (struct tcp_counters){ 9, 5, 0, 80, 80, 80 }));
	assert_true(is_unanswered(&(struct exchange){ 0 }, (struct tcp_counters){ 9, 5, 1, 20, 20, 20 }));
	assert_true(is_unanswered(&(struct exchange){ 0 }, (struct tcp_counters){ 9, 5, 0, 80, 80, 40 }));
	assert_false(
		is_unanswered(&(struct exchange){ 0 }, (struct tcp_counters){ 9, 5, 0, 16000, 16000, 1000 }));
}

static void a_slow_peer_is_presumed_slow_again_but_not_for_ever(void **state)
{
	struct exchange exchange = { 0 };

	(void)state;
	assert_true(is_unanswered(&exchange, (struct tcp_counters){ 9, 0, 0, 400, 400, 400 }));
	assert_true(is_unanswered(&exchange, (struct tcp_counters){ 18, 5, 0, 20, 20, 20 }));
	assert_true(is_unanswered(&exchange, (struct tcp_counters){ 18, 5, 0, 420, 420, 420 }));
	assert_false(is_unanswered(&exchange, (struct tcp_counters){ 18, 5, 0, 2000, 2000, 2000 }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whoever_spoke_last_is_waiting),
		cmocka_unit_test(a_late_acknowledgement_breaks_a_tie_unless_it_is_a_keep_alive),
		cmocka_unit_test(a_slow_peer_is_presumed_slow_again_but_not_for_ever),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
