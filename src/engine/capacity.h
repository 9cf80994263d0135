/* How much the engine holds. */
#pragma once

enum {
	EFFECTS_MAX = 64,
	/* Stem N is effect N's, and the room's comes last. */
	STEM_ROOM = EFFECTS_MAX,
	N_STEMS,
	COG_VOICES = 128,
	/* Voice COG_VOICES + N is effect N's overflow voice. */
	VOICES_MAX = COG_VOICES + EFFECTS_MAX,
	SPEAKERS_MAX = 8,
	SAMPLE_RATE_MIN = 8000,
	SAMPLE_RATE_MAX = 384000,
};
