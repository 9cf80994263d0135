/* The stack samples that an export is asked for, as every format shows them. */
#pragma once

#include "score/excerpt.h"

#define STATES_BUSY (1U << THREAD_BUSY)
#define STATES_ALL ((1U << N_THREAD_STATES) - 1)
#define STATES_WAITING (STATES_ALL & ~STATES_BUSY & ~(1U << THREAD_IDLE))

enum { SELECTION_FRAMES_MAX = STACK_FRAMES_MAX + 1, SELECTION_NAME_MAX = WIRE_TEXT_MAX + 16 };

struct score_render;

struct selection {
	struct score *score;
	struct score_render *mixes; /* loaded, for a format that follows the preset */
	const struct excerpt_range *range;
	unsigned states; /* a bit for each enum thread_state */
	uint64_t n_given;
	struct stack_frame frames[SELECTION_FRAMES_MAX];
	char wait[SELECTION_NAME_MAX];
};

/* Reads names with commas between them: those of states, "waiting" and "all". 0 if one is unknown. */
unsigned selection_parse_states(const char *list);

/* As score_next_stack(), but cut to the range and with times from its start. Every sample has a frame, and
 * every frame a name. Unless the thread was busy, the last is like "[network 127.0.0.1:5432]". */
int selection_next(struct selection *selection, struct stack_sample *sample, struct problem *problem);
