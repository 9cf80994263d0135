/* Whether a TCP connection's last request has been answered, judged by its counters. No I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct tcp_counters {
	uint64_t bytes_sent, bytes_received;
	uint32_t unacknowledged; /* segments */
	uint32_t since_sent_ms, since_received_ms, since_ack_ms;
};

/* Starts zeroed. */
struct exchange {
	bool is_unanswered;
	uint64_t bytes_sent;
	uint32_t age_ms;      /* of the last request */
	uint32_t presumed_ms; /* how long it counts as unanswered if the counters cannot tell */
};

void exchange_update(struct exchange *exchange, const struct tcp_counters *counters);
