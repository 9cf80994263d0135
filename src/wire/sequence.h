/* One sender's sequence numbers: which datagrams are lost, and which have come twice. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SEQUENCE_WINDOW = 1024 };

/* Starts as zeros. */
struct sequence {
	uint32_t highest;
	uint32_t n_expected; /* numbers from the lowest seen to the highest, up to SEQUENCE_WINDOW */
	uint64_t newest_start_ns;
	uint64_t seen[SEQUENCE_WINDOW / 64];
};

/* Returns false for a duplicate. Adds missing datagrams to n_lost, and takes a reordered one back when it
 * comes. start_ns is the batch's own. */
bool sequence_accept(struct sequence *sequence, uint32_t number, uint64_t start_ns, uint64_t *n_lost);
