/* Faders, stems, the room and the master. Stems wait out the limiter's look-ahead, so that all line up. */
#pragma once

#include "dsp/room.h"
#include "engine/bank.h"
#include "engine/capacity.h"

/* Where audio goes, left then right. A NULL stem is skipped. */
struct mixer_outputs {
	float *master[2];
	float *stem[N_STEMS][2];
	float *speaker[SPEAKERS_MAX]; /* of the ring, if there is one */
};

struct mixer_block {
	uint64_t sounding_effects; /* a bit for each; other stems are stale */
	bool has_room;
	struct stereo_block master;
	struct stereo_block stem[N_STEMS];
};

struct mixer {
	float block_s;
	struct limiter limiter;
	uint64_t gathered_effects;
	struct bank_output gathered[EFFECTS_MAX];
	float peak[N_STEMS + 1]; /* of each stem, then of the master */
	unsigned due;            /* the block to play; the others are on their way */
	struct mixer_block block[LIMITER_BLOCKS + 1];
	struct channel room_channel;
	struct surround surround;
	struct room room;
};

/* The memory starts as zeros. */
void mixer_init(struct mixer *mixer, unsigned sample_rate);

/* [process] */
void mixer_set_room(struct mixer *mixer, const struct channel_setting *setting, int frame,
                    unsigned fade_blocks);

/* [process] Where an effect's banks add the block being made. */
struct bank_output *mixer_input(struct mixer *mixer, unsigned effect);

/* [process] Mixes what was gathered, and makes the next block due. */
void mixer_finish_block(struct mixer *mixer, const struct channel channels[EFFECTS_MAX]);

/* [process] Copies n_frames of the due block, starting at frame from, to frame to of the outputs. Of the
 * wanted stems, it leaves the silent ones as they are. */
void mixer_read(const struct mixer *mixer, size_t from, size_t n_frames, const struct mixer_outputs *outputs,
                uint64_t wanted_stems, size_t to);

/* [process] Whether all that is on its way is silence. */
bool mixer_is_silent(const struct mixer *mixer);
