#include "probes/cpu/wait/exchange.h"

/* An acknowledgement that comes later than this answers a keep-alive probe. */
enum { DELAYED_ACK_MAX_MS = 250, PRESUMED_MIN_MS = 150 };

/* The kernel's times have steps of up to 10 ms. So a quick answer looks like an answer that the next request
 * followed at once. An acknowledgement without data tells them apart. Failing that, a peer that was slow to
 * answer the last request is presumed to be about as slow again. */
static bool breaks_tie(const struct exchange *exchange, const struct tcp_counters *counters)
{
	const int64_t ack_delay_ms = (int64_t)counters->since_sent_ms - counters->since_ack_ms;

	return counters->unacknowledged || (ack_delay_ms > 0 && ack_delay_ms <= DELAYED_ACK_MAX_MS) ||
	       counters->since_sent_ms < exchange->presumed_ms;
}

void exchange_update(struct exchange *exchange, const struct tcp_counters *counters)
{
	if (counters->bytes_sent != exchange->bytes_sent)
		exchange->presumed_ms = exchange->is_unanswered ? 2 * exchange->age_ms + PRESUMED_MIN_MS : 0;
	if (!counters->bytes_sent || !counters->bytes_received)
		exchange->is_unanswered = counters->bytes_sent;
	else if (counters->since_sent_ms == counters->since_received_ms)
		exchange->is_unanswered = breaks_tie(exchange, counters);
	else
		exchange->is_unanswered = counters->since_sent_ms < counters->since_received_ms;
	exchange->bytes_sent = counters->bytes_sent;
	exchange->age_ms = counters->since_sent_ms;
}
