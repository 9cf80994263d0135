/* Adds up events by series and bin of time, until there are enough cells to be packed as one block. */
#pragma once

#include "base/text.h"

#include <stdint.h>

enum {
	TILE_CELLS_MAX = 1 << 16,
	TILE_SERIES_MAX = 1 << 17,
	/* Qualities are kept in thousandths, and a histogram has a bucket for every ten of those. */
	TILE_QUALITY_STEPS = 1000,
	TILE_BUCKETS = 100,
};

/* Events of one series that lie somewhere in a few bins, usually one. Cells may overlap, and add up. */
struct cell {
	int64_t bin;
	uint32_t series;
	uint16_t n_bins;
	uint8_t bucket; /* cells of different buckets stay apart */
	uint16_t peak;
	double count, quality_sum;
};

/* Starts as zeros. */
struct tile {
	size_t n_cells;
	int64_t first_bin, end_bin;
	struct cell cell[TILE_CELLS_MAX];
	uint32_t slot[2 * TILE_CELLS_MAX]; /* 1 + an index of cell, or 0 */
};

/* It must have room. */
void tile_add(struct tile *tile, const struct cell *cell);
void tile_clear(struct tile *tile);

/* Returns bytes for the caller to free, which are NULL without memory. They are LEB128 numbers: how many
 * cells there are, and then six columns with a number for each, in order of series: its series, less that of
 * the cell before its bin, less that of the series' cell before or else first_bin; doubled, less 1 and
 * negated if negative n_bins - 1 its count its mean its peak, less its mean src/web/page/report/tile.js reads
 * them. */
struct text tile_pack(const struct tile *tile);
