/* The live path from a datagram to audio, with the time passed in, and neither sockets nor JACK. */
#pragma once

#include "server/intake/intake.h"
#include "server/play/process.h"
#include "wire/encoder.h"

enum { LIVE_PATH_RATE = 48000 };

#define LIVE_PATH_DELAY_NS (20 * NS_PER_MS)

/* That of the latest state. */
static struct intake *live_path_intake;

static inline struct server_state *live_path_new_with(struct preset *preset, int64_t delay_ns)
{
	struct server_state *state = server_state_new(preset, delay_ns);

	live_path_intake = intake_new(state, 1);
	live_engine_open(state->live, state->preset, LIVE_PATH_RATE);
	return state;
}

static inline struct server_state *live_path_new(void)
{
	return live_path_new_with(preset_new(), LIVE_PATH_DELAY_NS);
}

static inline void live_path_free(struct server_state *state)
{
	intake_free(live_path_intake);
	live_path_intake = NULL;
	server_state_free(state);
}

static inline void live_path_receive(struct server_state *state, enum format format, const uint8_t *bytes,
                                     size_t size, int64_t now_ns)
{
	const struct endpoint from = { .v4.sin_family = AF_INET, .size = sizeof(from.v4) };

	server_state_lock(state);
	intake_datagram(live_path_intake, &(struct datagram){ bytes, size, &from, now_ns, .format = format },
	                now_ns);
	server_state_unlock(state);
}

static inline void live_path_send(struct server_state *state, const struct wire_batch *batch,
                                  const struct wire_run *run, const struct wire_tick *ticks, int64_t now_ns)
{
	uint8_t bytes[4096];
	struct wire_encoder encoder;

	wire_encoder_init(&encoder, bytes, sizeof(bytes), batch);
	wire_encoder_add(&encoder, run, ticks);
	live_path_receive(state, FORMAT_EARSHOT, bytes, wire_encoder_finish(&encoder), now_ns);
}
