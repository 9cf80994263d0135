/* The second voice on which a slow tail sounds: its cog's sound in another octave, so it keeps the key. */
#pragma once

#include "patch/preset/preset.h"
#include "patch/route/tail.h"
#include "patch/route/voice_alloc.h"

/* The least quality that it plays, so that it is struck hard however quick the cog. */
#define TAIL_VOICE_FLOOR 0.7F

struct tail_voice {
	uint64_t generation; /* of the voice whose events it follows */
	struct tail tail;
	struct voice_claim claim;
};

/* The tails of one group share a voice. Returns false if there is none to be had. */
bool tail_voice_choose(struct tail_voice *voice, struct voice_alloc *alloc, unsigned effect,
                       const struct events *slow, int64_t now_ns);

struct sound tail_voice_sound(const struct preset *preset, const struct mapping *mapping, struct sound usual);
