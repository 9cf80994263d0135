/* The live path from a datagram to audio, with the time passed in, and neither sockets nor JACK. */
#pragma once

#include "server/intake/intake.h"
#include "server/play/process.h"
#include "wire/encoder.h"

enum { REHEARSAL_RATE = 48000 };

#define REHEARSAL_DELAY_NS (20 * NS_PER_MS)

static inline struct server_state *rehearsal_new(void)
{
	struct server_state *state = server_state_new(preset_new(), REHEARSAL_DELAY_NS);

	live_engine_open(state->live, state->preset, REHEARSAL_RATE);
	return state;
}

static inline void rehearsal_receive(struct server_state *state, enum format format, const uint8_t *bytes,
                                     size_t size, int64_t now_ns)
{
	const struct endpoint from = { .v4.sin_family = AF_INET, .size = sizeof(from.v4) };

	server_state_lock(state);
	intake_datagram(state, &(struct datagram){ bytes, size, &from, now_ns, .format = format }, now_ns);
	server_state_unlock(state);
}

static inline void rehearsal_send(struct server_state *state, const struct wire_batch *batch,
                                  const struct wire_run *run, const struct wire_tick *ticks, int64_t now_ns)
{
	uint8_t bytes[4096];
	struct wire_encoder encoder;

	wire_encoder_init(&encoder, bytes, sizeof(bytes), batch);
	wire_encoder_add(&encoder, run, ticks);
	rehearsal_receive(state, FORMAT_EARSHOT, bytes, wire_encoder_finish(&encoder), now_ns);
}
