/* The latest lines of the effects' grids, in order, so that MIDI notes fall on the frames that sounds do. */
#pragma once

#include <stdint.h>

enum { GRID_LINES_KEPT = 2048 };

struct grid_lines {
	uint64_t quantised; /* a bit for each effect that has a grid */
	uint64_t n_lines;   /* ever; line N is at N % GRID_LINES_KEPT */
	struct grid_line {
		int64_t frame;    /* of the output */
		uint64_t effects; /* a bit for each */
	} line[GRID_LINES_KEPT];
};
