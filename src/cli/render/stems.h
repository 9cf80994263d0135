/* A WAV for each name that an effect has during a render, and one for the room. All are equally long. */
#pragma once

#include "cli/common/outputs.h"
#include "patch/route/player.h"
#include "score/wav.h"

enum { STEMS_MAX = OUTPUTS_MAX - 1 };

/* Starts as zeros, but for the first two. */
struct stems {
	const char *directory;
	unsigned sample_rate;
	size_t length, n_frames;
	struct stem {
		char name[EFFECT_NAME_MAX + 1];
		struct wav *wav;
		bool is_room;
		uint64_t slots; /* those that it hears, as bits */
	} stem[STEMS_MAX];
};

/* All return 0 or -errno. Opens a stem for each effect that has none yet, and for the room once
 * something is sent to it. */
int stems_follow(struct stems *stems, const struct preset *preset, struct problem *problem);

/* Writes n_frames of the chunk, from start. */
int stems_write(struct stems *stems, const struct player_chunk *chunk, size_t start, size_t n_frames,
                struct problem *problem);
int stems_close(struct stems *stems, struct problem *problem);
