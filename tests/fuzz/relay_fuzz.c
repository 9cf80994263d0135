/* Whatever a relay is sent, and when, it forwards valid batches that hold every event it took.
 * The input is datagrams, each after a byte for the pause before it and two for its length. */
#include "probes/relay/hub.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void arrive(void *context, struct text source, const uint8_t *datagram, size_t size)
{
	uint64_t *n_events = context;
	struct wire_batch batch;
	struct wire_run run;
	const int error = wire_batch_decode(&batch, datagram, size);

	assert(!error && size <= WIRE_DATAGRAM_REMOTE_MAX && text_equal(source, batch.source));
	*n_events = saturating_add(*n_events, batch.n_events);
	while (wire_batch_next_run(&batch, &run))
		assert(run.count && run.mean <= run.peak);
}

static void relay(const uint8_t *data, size_t size, const char *totals_name)
{
	static const struct endpoint from = { .v4.sin_family = AF_INET, .size = sizeof(from.v4) };
	uint64_t n_events = 0;
	struct hub *hub = hub_new(&(struct hub_settings){
		.interval_ns = 100 * NS_PER_MS,
		.output = { WIRE_DATAGRAM_REMOTE_MAX, arrive, &n_events },
		.totals_name = totals_name,
	});
	struct bincode_reader reader = { .at = data, .left = size };
	int64_t now_ns = 1000 * NS_PER_S;

	while (reader.left) {
		now_ns += 10 * NS_PER_MS * bincode_read_u8(&reader);

		const size_t wanted = (size_t)bincode_read(&reader, 2);
		const size_t length = MIN(wanted, reader.left);

		while (hub_turn(hub, now_ns) <= now_ns)
			continue;
		hub_take(hub, bincode_take(&reader, length), length, &from, now_ns);
	}
	while (hub_finish_some(hub, now_ns))
		continue;
	assert(n_events == hub_counts(hub)->received && n_events == hub_counts(hub)->forwarded);
	assert(!hub_n_sources(hub) && !hub_n_types(hub));
	hub_free(hub);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	relay(data, size, NULL);
	/* Its tables are slow to set up under a sanitizer. */
	if (size % 4 == 0)
		relay(data, size, "rack");
	return 0;
}
