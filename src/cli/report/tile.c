#include "cli/report/tile.h"

#include "base/macros.h"

#include <math.h>
#include <stdlib.h>

enum column { SERIES, BIN, WIDTH, COUNT, MEAN, PEAK, N_COLUMNS };
enum { NUMBER_SIZE_MAX = 10 };

static bool is_same_place(const struct cell *a, const struct cell *b)
{
	return a->bin == b->bin && a->series == b->series && a->bucket == b->bucket && a->n_bins == b->n_bins;
}

void tile_add(struct tile *tile, const struct cell *cell)
{
	const uint64_t key =
		(uint64_t)cell->bin << 32 ^ (uint64_t)cell->n_bins << 24 ^ cell->series << 7 ^ cell->bucket;
	size_t at = (key ^ key >> 29) * 0x9e3779b97f4a7c15U >> 40;

	for (; tile->slot[at %= COUNT_OF(tile->slot)]; at++) {
		struct cell *known = &tile->cell[tile->slot[at] - 1];

		if (is_same_place(known, cell)) {
			known->count += cell->count;
			known->quality_sum += cell->quality_sum;
			known->peak = MAX(known->peak, cell->peak);
			return;
		}
	}
	tile->first_bin = tile->n_cells ? MIN(tile->first_bin, cell->bin) : cell->bin;
	tile->end_bin = MAX(tile->end_bin, cell->bin + cell->n_bins);
	tile->cell[tile->n_cells++] = *cell;
	tile->slot[at] = (uint32_t)tile->n_cells;
}

void tile_clear(struct tile *tile)
{
	tile->n_cells = 0;
	tile->end_bin = 0;
	memset(tile->slot, 0, sizeof(tile->slot));
}

static char *put_number(char *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (char)(number | 0x80);
	*at++ = (char)number;
	return at;
}

static uint64_t mean_of(const struct cell *cell)
{
	return MIN((uint64_t)(cell->quality_sum / cell->count + 0.5), cell->peak);
}

static uint64_t number_in(enum column column, const struct cell *cell, const struct cell *before,
                          int64_t first_bin)
{
	switch (column) {
	case SERIES:
		return cell->series - (before ? before->series : 0);
	case BIN: {
		const int64_t step =
			cell->bin - (before && before->series == cell->series ? before->bin : first_bin);

		return (uint64_t)(step < 0 ? -2 * step - 1 : 2 * step);
	}
	case WIDTH:
		return cell->n_bins - 1U;
	case COUNT:
		return (uint64_t)fmin(cell->count, 0x1p63);
	case MEAN:
		return mean_of(cell);
	default:
		return cell->peak - mean_of(cell);
	}
}

/* A counting sort, which leaves each series' cells in order of time. NULL without memory. */
static struct cell *sort_by_series(const struct tile *tile)
{
	uint32_t *start = calloc(TILE_SERIES_MAX + 1, sizeof(*start));
	struct cell *sorted = start ? calloc(tile->n_cells + 1, sizeof(*sorted)) : NULL;

	if (sorted) {
		for (size_t i = 0; i < tile->n_cells; i++)
			start[tile->cell[i].series + 1]++;
		for (size_t i = 1; i < TILE_SERIES_MAX; i++)
			start[i] += start[i - 1];
		for (size_t i = 0; i < tile->n_cells; i++)
			sorted[start[tile->cell[i].series]++] = tile->cell[i];
	}
	free(start);
	return sorted;
}

struct text tile_pack(const struct tile *tile)
{
	struct cell *cells = sort_by_series(tile);
	char *bytes = cells ? malloc((1 + N_COLUMNS * tile->n_cells) * NUMBER_SIZE_MAX) : NULL;
	size_t length = 0;

	if (bytes) {
		char *at = put_number(bytes, tile->n_cells);

		for (enum column column = 0; column < N_COLUMNS; column++)
			for (size_t i = 0; i < tile->n_cells; i++)
				at = put_number(at, number_in(column, &cells[i], i ? &cells[i - 1] : NULL,
				                              tile->first_bin));
		length = (size_t)(at - bytes);
	}
	free(cells);
	return (struct text){ bytes, length };
}
