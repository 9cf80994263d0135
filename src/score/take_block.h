/* One block of a recording, as earshot-recording(5) describes it. A block needs no other to be read. No I/O.
 */
#pragma once

#include "wire/batch.h"
#include "wire/events.h"

enum {
	TAKE_MIX_MAX = 1 << 20,
	TAKE_BLOCK_FULL = 256 << 10,
	TAKE_BLOCK_MAX = TAKE_BLOCK_FULL + TAKE_MIX_MAX + 1024,
	TAKE_COGS_MAX = 8192,
};

struct take_names {
	size_t length;
	struct {
		struct text type, source; /* within the block */
	} cog[TAKE_COGS_MAX];
};

/* Starts as zeros. */
struct take_encoder {
	size_t size;
	int64_t last_ns;
	size_t latest_cog;
	struct take_names names;
	uint16_t slot[2 * TAKE_COGS_MAX]; /* a cog's number plus one */
	uint8_t bytes[TAKE_BLOCK_MAX];
};

/* Add nothing to one that is full. Times are from 0. */
bool take_encoder_is_full(const struct take_encoder *encoder);
void take_encoder_add(struct take_encoder *encoder, const struct events *events);
void take_encoder_add_mix(struct take_encoder *encoder, int64_t ns, struct text preset);
void take_encoder_add_end(struct take_encoder *encoder);
void take_encoder_clear(struct take_encoder *encoder);

enum take_item { TAKE_NOTHING, TAKE_EVENTS, TAKE_MIX, TAKE_END };

struct take_decoder {
	struct bincode_reader reader;
	int64_t last_ns;
	struct take_names names;
};

/* Borrows the bytes. */
void take_decoder_init(struct take_decoder *decoder, const uint8_t *bytes, size_t size);

/* Returns an enum take_item, or -EBADMSG. A mix has its time in start_ns, and its preset in note. */
int take_decoder_next(struct take_decoder *decoder, struct events *events);
