/* What an answer could not see, and when: a time without listening, or a limit that was reached. */
#pragma once

#include "wire/events.h"

enum blind_spot {
	BLIND_GAP,
	BLIND_OVERLOAD,
	BLIND_COGS,
	BLIND_WATCHED,
	BLIND_DETAILS,
	BLIND_SENDERS,
	BLIND_CHANGES,
	N_BLIND_SPOTS
};

enum { BLIND_SPOT_TEXT_SIZE = 160 };

/* Starts as zeros. */
struct blind_spots {
	bool has_happened[N_BLIND_SPOTS];
	int64_t last_ns[N_BLIND_SPOTS];
	struct gap gap; /* the latest */
};

static inline void blind_spots_note(struct blind_spots *spots, enum blind_spot spot, int64_t ns)
{
	spots->has_happened[spot] = true;
	spots->last_ns[spot] = ns;
}

/* One that touches the latest extends it. */
void blind_spots_note_gap(struct blind_spots *spots, struct gap gap);

/* Returns whether that has happened since the time, and if so writes a sentence. */
bool blind_spots_describe(const struct blind_spots *spots, enum blind_spot spot, int64_t since_ns,
                          char out[BLIND_SPOT_TEXT_SIZE]);
