#include "cli/run/goodbye.h"

#include "base/clock.h"
#include "base/seed.h"
#include "lib/outlet.h"
#include "wire/encoder.h"

void goodbye_send_for_source(const char *server, const char *source)
{
	static struct outlet outlet;
	const struct wire_batch batch = {
		.sender = seed_new(),
		.source = text_of(source),
		.start_ns = (uint64_t)clock_now_ns(),
		.goodbye = true,
		.is_for_source = true,
	};
	struct wire_encoder encoder;
	struct endpoint endpoint;
	struct problem problem;

	if (outlet_find_server(&endpoint, server, &problem) || outlet_open_udp(&outlet, &endpoint))
		return;
	wire_encoder_init(&encoder, outlet.datagram, outlet.capacity, &batch);
	outlet_send(&outlet, wire_encoder_finish(&encoder));
	outlet_close(&outlet);
}
