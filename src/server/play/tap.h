/* A copy of the master, on its way from the process callback to the web thread. */
#pragma once

#include "server/play/ring.h"

enum { TAP_BLOCK_FRAMES = 64 };

struct tap_block {
	unsigned sample_rate, n_frames;
	float frame[TAP_BLOCK_FRAMES][2];
};

/* Starts as zeros. The reader sets up the ring before it first turns the tap on. */
struct tap {
	struct ring blocks;
	atomic_bool is_on; /* written by the reader */
};

/* [process] What does not fit is lost. */
void tap_write(struct tap *tap, float *const master[2], size_t n_frames, unsigned sample_rate);
