/* A datagram of events, and a reader for each format. Each checks it, gives its events their time and admits
 * them, and returns whether it was valid. [receiver], with the state locked. */
#pragma once

#include "net/address.h"
#include "server/intake/admission.h"
#include "server/intake/presence.h"
#include "server/intake/senders.h"
#include "wire/statsd_gauges.h"

/* A listener takes one. */
enum format { FORMAT_EARSHOT, FORMAT_COMPOSER, FORMAT_STATSD, N_FORMATS };

struct datagram {
	const uint8_t *bytes;
	size_t size;
	/* NULL from NATS, which has its own permissions and carries only batches. */
	const struct endpoint *from;
	int64_t arrival_ns;
	enum format format;
	bool is_stale; /* from a backlog: counted, but neither played nor a guide to its sender's clock */
};

bool format_read_batch(const struct admission_control *control, struct senders *senders,
                       struct presence *presence, const struct datagram *datagram, int64_t now_ns);
bool format_read_plain(const struct admission_control *control, const struct datagram *datagram,
                       int64_t now_ns);
bool format_read_composer(const struct admission_control *control, struct senders *senders,
                          const struct datagram *datagram, int64_t now_ns);
bool format_read_statsd(const struct admission_control *control, struct statsd_gauges *gauges,
                        const struct datagram *datagram, int64_t now_ns);
