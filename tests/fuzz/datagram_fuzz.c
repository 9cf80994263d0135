/* Whatever the decoders accept keeps the promises of the wire, and a batch can be encoded again. */
#include "fleet/share.h"
#include "wire/encoder.h"
#include "wire/plain.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

static bool is_quality(float quality)
{
	return quality >= 0 && quality <= 1;
}

static void check_share(struct wire_batch batch)
{
	struct share share;
	struct text type;

	batch.source = text_of("rack" SHARE_SOURCE_SUFFIX);
	if (!share_decode(&share, &type, &batch))
		return;
	require(share.n_sources && type.length);
	for (int i = 0; i < SHARE_POINTS; i++)
		require(share.rate[i] >= SHARE_RATE_MIN && share.rate[i] <= SHARE_RATE_MAX &&
		        is_quality(share.quality[i]));
}

static void check_batch(struct wire_batch batch, size_t size)
{
	static uint8_t copy[WIRE_DATAGRAM_MAX];
	static struct wire_tick ticks[WIRE_DATAGRAM_MAX / WIRE_TICK_SIZE];
	const uint64_t n_events = batch.n_events;
	struct wire_encoder encoder;
	struct wire_run run;

	check_share(batch);
	require(batch.source.length <= WIRE_TEXT_MAX);
	wire_encoder_init(&encoder, copy, sizeof(copy), &batch);
	while (wire_batch_next_run(&batch, &run)) {
		require(run.type.length && run.type.length <= WIRE_TEXT_MAX &&
		        run.note.length <= WIRE_TEXT_MAX);
		require(run.unit < N_UNITS && run.detail.length <= DETAIL_MAX);
		require(run.n_ticks <= run.count && is_quality(run.mean) && is_quality(run.peak));
		for (size_t i = 0; i < run.n_ticks; i++) {
			ticks[i] = wire_run_tick(&run, i);
			require(is_quality(ticks[i].quality) &&
			        (!ticks[i].offset_ns || ticks[i].offset_ns < batch.span_ns));
		}
		require(!wire_encoder_add(&encoder, &run, ticks));
	}

	const size_t copy_size = wire_encoder_finish(&encoder);

	require(copy_size <= size && !wire_batch_decode(&batch, copy, copy_size) &&
	        batch.n_events == n_events);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const int n_plain = wire_plain_count(data, size);
	struct wire_batch batch;

	for (int i = 0; i < n_plain; i++) {
		const struct wire_plain_event event = wire_plain_event(data, (size_t)i);

		require(*event.type && is_quality(event.quality) && !wire_is_batch(data, size));
	}
	if (!wire_batch_decode(&batch, data, size))
		check_batch(batch, size);
	return 0;
}
