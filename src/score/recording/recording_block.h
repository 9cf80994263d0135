/* One block of a recording, as earshot-recording(5) describes it. A block needs no other to be read. No I/O.
 */
#pragma once

#include "wire/batch.h"
#include "wire/events.h"

enum {
	RECORDING_MIX_MAX = 1 << 20,
	RECORDING_BLOCK_FULL = 256 << 10,
	RECORDING_BLOCK_MAX = RECORDING_BLOCK_FULL + RECORDING_MIX_MAX + 1024,
	RECORDING_COGS_MAX = 8192,
};

/* A cog has a number for each of its details. */
struct recording_names {
	size_t length;
	struct recording_name {
		struct text type, source, detail; /* within the block */
		enum unit unit;
	} cog[RECORDING_COGS_MAX];
};

uint64_t recording_hash(uint64_t seed, struct text type, struct text source, struct text detail);

/* Starts as zeros. */
struct recording_encoder {
	uint64_t seed; /* keeps a sender from choosing names that collide */
	size_t size;
	int64_t last_ns;
	size_t latest_cog;
	struct recording_names names;
	uint16_t slot[2 * RECORDING_COGS_MAX]; /* a cog's number plus one */
	uint8_t bytes[RECORDING_BLOCK_MAX];
};

/* Add nothing to one that is full. Times are from 0. */
bool recording_encoder_is_full(const struct recording_encoder *encoder);
void recording_encoder_add(struct recording_encoder *encoder, const struct events *events);
/* Adds the parts of a tick group, with zero_ns as time 0, until the block is full. Returns how many. */
size_t recording_encoder_add_parts(struct recording_encoder *encoder, const struct events *parts,
                                   size_t n_parts, int64_t zero_ns);
void recording_encoder_add_mix(struct recording_encoder *encoder, int64_t ns, struct text preset);
void recording_encoder_add_edit(struct recording_encoder *encoder, int64_t ns, struct text home);
void recording_encoder_add_gap(struct recording_encoder *encoder, struct gap gap);
void recording_encoder_add_clock(struct recording_encoder *encoder, int64_t ns, int64_t epoch_ns);
void recording_encoder_add_goodbye(struct recording_encoder *encoder, int64_t ns, struct text source);
void recording_encoder_add_stacks(struct recording_encoder *encoder, int64_t ns, struct text source,
                                  struct text pack);
void recording_encoder_add_end(struct recording_encoder *encoder);
void recording_encoder_clear(struct recording_encoder *encoder);

enum recording_item {
	RECORDING_NOTHING,
	RECORDING_EVENTS,
	RECORDING_MIX,
	RECORDING_GAP,
	RECORDING_EDIT,
	RECORDING_CLOCK,
	RECORDING_GOODBYE,
	RECORDING_STACKS,
	RECORDING_END
};

struct recording_decoder {
	struct bincode_reader reader;
	int64_t last_ns;
	size_t cog; /* the number of the latest events' names */
	struct recording_names names;
};

/* Borrows the bytes. */
void recording_decoder_init(struct recording_decoder *decoder, const uint8_t *bytes, size_t size);

/* Returns an enum recording_item, or -EBADMSG. A mix has its time in start_ns, and its preset in note. A gap
 * has its length in count. An edit may have the server's host name in note. A reading of the
 * clock has the nanoseconds since the epoch in count, and a goodbye has its source. Stacks have their source,
 * and their pack in note. */
int recording_decoder_next(struct recording_decoder *decoder, struct events *events);
