#include "cli/report/pyramid.h"

#include "base/clock.h"
#include "base/macros.h"
#include "cli/report/tile.h"

#include <stdlib.h>

/* How much is kept on either side of a moment. */
#define MOMENT_REACH_NS NS_PER_S

enum {
	STEP_RATIO = 8,
	OVERVIEW_BINS_MAX = 1024,
	LEVELS_MAX = 11,
	/* A longer run is one wide cell, whose edges are rounded to bins. */
	SPLIT_BINS_MAX = 8,
	NO_BLOCK = -1,
};

struct packed_tile {
	int64_t first_bin, end_bin;
	int block;
	size_t moment; /* the first that it is near, or n_moments */
};

struct level {
	int64_t step_ns;
	bool has_histograms;
	bool is_needed; /* whatever its size */
	bool is_whole;
	size_t n_cells, size;
	size_t n_tiles;
	struct packed_tile *tiles;
	struct tile open;
};

struct pyramid {
	const struct pyramid_plan *plan;
	struct blocks *blocks;
	struct problem *problem;
	size_t n_levels;
	struct level level[LEVELS_MAX]; /* those that are needed, and then the others from coarse to fine */
};

static void add_level(struct pyramid *pyramid, int64_t step_ns, bool has_histograms, bool is_needed)
{
	struct level *level = &pyramid->level[pyramid->n_levels++];

	level->step_ns = step_ns;
	level->has_histograms = has_histograms;
	level->is_needed = is_needed;
	level->is_whole = true;
}

struct pyramid *pyramid_new(const struct pyramid_plan *plan, struct blocks *blocks, struct problem *problem)
{
	struct pyramid *pyramid = calloc(1, sizeof(*pyramid));
	int64_t step_ns = NS_PER_MS;

	if (!pyramid)
		return NULL;
	pyramid->plan = plan;
	pyramid->blocks = blocks;
	pyramid->problem = problem;
	while (plan->length_ns / step_ns >= OVERVIEW_BINS_MAX)
		step_ns *= STEP_RATIO;
	if (plan->has_overview)
		add_level(pyramid, step_ns, false, true);
	add_level(pyramid, step_ns * STEP_RATIO * STEP_RATIO, true, true);
	for (step_ns *= STEP_RATIO; step_ns >= NS_PER_MS && pyramid->n_levels < LEVELS_MAX;
	     step_ns /= STEP_RATIO)
		add_level(pyramid, step_ns, true, false);
	return pyramid;
}

void pyramid_free(struct pyramid *pyramid)
{
	for (size_t i = 0; pyramid && i < pyramid->n_levels; i++)
		free(pyramid->level[i].tiles);
	free(pyramid);
}

static size_t first_moment_near(const struct pyramid_plan *plan, const struct level *level)
{
	size_t i = 0;

	while (i < plan->n_moments &&
	       (plan->moment_ns[i] + MOMENT_REACH_NS < level->open.first_bin * level->step_ns ||
	        plan->moment_ns[i] - MOMENT_REACH_NS > level->open.end_bin * level->step_ns))
		i++;
	return i;
}

static int list_tile(struct pyramid *pyramid, struct level *level, struct packed_tile tile)
{
	struct packed_tile *last = level->n_tiles ? &level->tiles[level->n_tiles - 1] : NULL;

	if (last && last->block == NO_BLOCK && tile.block == NO_BLOCK) {
		last->first_bin = MIN(last->first_bin, tile.first_bin);
		last->end_bin = MAX(last->end_bin, tile.end_bin);
		return 0;
	}

	struct packed_tile *grown = reallocarray(level->tiles, level->n_tiles + 1, sizeof(*grown));

	if (!grown)
		return report_lacks_memory(pyramid->problem);
	level->tiles = grown;
	grown[level->n_tiles++] = tile;
	return 0;
}

static int close_tile(struct pyramid *pyramid, struct level *level)
{
	const struct pyramid_plan *plan = pyramid->plan;
	struct packed_tile tile = { level->open.first_bin, level->open.end_bin, NO_BLOCK,
		                    first_moment_near(plan, level) };

	if (level->is_whole || tile.moment < plan->n_moments) {
		const struct text bytes = tile_pack(&level->open);

		if (!bytes.bytes)
			return report_lacks_memory(pyramid->problem);
		tile.block = blocks_deflate(pyramid->blocks, bytes, BLOCK_LEFT_OUT, pyramid->problem);
		free((char *)bytes.bytes);
		if (tile.block < 0)
			return tile.block;
		level->size += pyramid->blocks->block[tile.block].size;
		level->is_whole = level->is_needed || level->size <= plan->budget;
	}
	level->n_cells += level->open.n_cells;
	tile_clear(&level->open);
	return list_tile(pyramid, level, tile);
}

static void add_cell(struct level *level, struct cell cell, int64_t bin, double count)
{
	cell.bin = bin;
	cell.count = count;
	cell.quality_sum = count * cell.peak;
	if (count > 0)
		tile_add(&level->open, &cell);
}

/* Counts stay whole numbers, and no event is lost to rounding. */
static void add_to_level(struct level *level, struct cell cell, int64_t start_ns, int64_t span_ns)
{
	const int64_t step_ns = level->step_ns;
	int64_t bin = start_ns / step_ns;
	double n_placed = 0;

	if (span_ns / SPLIT_BINS_MAX > step_ns) {
		bin = (start_ns + step_ns / 2) / step_ns;
		cell.n_bins = (uint16_t)((start_ns + span_ns + step_ns / 2) / step_ns - bin);
	} else {
		for (; (bin + 1) * step_ns < start_ns + span_ns; bin++) {
			const double n_due = round(cell.count * (double)((bin + 1) * step_ns - start_ns) /
			                           (double)span_ns);

			add_cell(level, cell, bin, n_due - n_placed);
			n_placed = n_due;
		}
	}
	add_cell(level, cell, bin, cell.count - n_placed);
}

static int add_alike(struct pyramid *pyramid, uint32_t series, const struct events *events, double count,
                     float quality)
{
	const uint16_t steps = (uint16_t)lrintf(quality_clamp(quality) * TILE_QUALITY_STEPS);
	const uint8_t bucket = (uint8_t)MIN(steps * TILE_BUCKETS / TILE_QUALITY_STEPS, TILE_BUCKETS - 1);
	struct cell cell = { .series = series, .n_bins = 1, .peak = steps, .count = count };

	for (struct level *level = pyramid->level; level < pyramid->level + pyramid->n_levels; level++) {
		const bool is_full = level->open.n_cells + SPLIT_BINS_MAX + 2 > TILE_CELLS_MAX;
		const int error = is_full ? close_tile(pyramid, level) : 0;

		if (error)
			return error;
		cell.bucket = level->has_histograms ? bucket : 0;
		add_to_level(level, cell, events->start_ns, events->span_ns);
	}
	return 0;
}

int pyramid_add(struct pyramid *pyramid, uint32_t series, const struct events *events)
{
	const double count = (double)events->count;

	if (events->count < 2 || events->peak <= events->mean)
		return add_alike(pyramid, series, events, count, MAX(events->mean, events->peak));

	/* A run tells only its peak, and what that leaves for the others. */
	const float rest = events->mean - (events->peak - events->mean) / (float)(count - 1);
	const int error = add_alike(pyramid, series, events, count - 1, rest);

	return error ? error : add_alike(pyramid, series, events, 1, events->peak);
}

/* A bit for each level, and their size. The page makes any step from a finer one, so a level that would not
 * halve its work is not worth its bytes. */
static unsigned levels_down_to(const struct pyramid *pyramid, size_t finest, size_t *size)
{
	size_t n_cells = SIZE_MAX;
	unsigned chosen = 0;

	*size = 0;
	for (size_t i = finest + 1; i--;) {
		const struct level *level = &pyramid->level[i];

		if (level->is_needed) {
			chosen |= 1U << i;
		} else if (i == finest || (level->is_whole && level->n_cells <= n_cells / 2)) {
			chosen |= 1U << i;
			n_cells = level->n_cells;
			*size += level->size;
		}
	}
	return chosen;
}

static void keep_moments(struct pyramid *pyramid, size_t first_level)
{
	size_t room = pyramid->plan->budget / 2;

	for (size_t moment = 0; moment < pyramid->plan->n_moments; moment++) {
		for (size_t i = pyramid->n_levels; i-- > first_level;) {
			const struct level *level = &pyramid->level[i];

			for (size_t at = 0; at < level->n_tiles; at++) {
				if (level->tiles[at].moment != moment)
					continue;

				struct stored_block *block = &pyramid->blocks->block[level->tiles[at].block];

				if (block->size <= room) {
					block->place = BLOCK_LATE;
					room -= block->size;
				}
			}
		}
	}
}

static void write_level(const struct pyramid *pyramid, const struct level *level, FILE *json)
{
	fprintf(json, "{\"step\":%.3f,\"hasHistograms\":%s,\"tiles\":[", (double)level->step_ns / NS_PER_S,
	        level->has_histograms ? "true" : "false");
	for (size_t i = 0; i < level->n_tiles; i++) {
		const struct packed_tile *tile = &level->tiles[i];
		const bool is_kept = tile->block != NO_BLOCK &&
		                     pyramid->blocks->block[tile->block].place != BLOCK_LEFT_OUT;

		fprintf(json, "%s[%lld,%lld,%d]", i ? "," : "", (long long)tile->first_bin,
		        (long long)tile->end_bin, is_kept ? tile->block : NO_BLOCK);
	}
	fputs("]}", json);
}

int pyramid_finish(struct pyramid *pyramid, FILE *json)
{
	size_t finest = pyramid->n_levels, size;
	unsigned chosen;

	for (struct level *level = pyramid->level; level < pyramid->level + pyramid->n_levels; level++) {
		const int error = level->open.n_cells ? close_tile(pyramid, level) : 0;

		if (error)
			return error;
	}
	do
		chosen = levels_down_to(pyramid, --finest, &size);
	while (size > pyramid->plan->budget);
	keep_moments(pyramid, finest + 1);
	putc('[', json);
	for (size_t i = 0; i < pyramid->n_levels; i++) {
		const struct level *level = &pyramid->level[i];

		for (size_t at = 0; chosen >> i & 1 && at < level->n_tiles; at++)
			pyramid->blocks->block[level->tiles[at].block].place =
				level->has_histograms ? BLOCK_LATE : BLOCK_EARLY;
		if (chosen >> i & 1 || i > finest) {
			fputs(i ? "," : "", json);
			write_level(pyramid, level, json);
		}
	}
	putc(']', json);
	return 0;
}
