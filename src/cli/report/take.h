/* One input of a report, on its way into the page. */
#pragma once

#include "cli/common/preset_options.h"
#include "cli/report/blocks.h"
#include "insight/compare/comparison.h"
#include "score/excerpt.h"

/* Starts as zeros, but for the first four. */
struct take {
	const char *path;
	struct excerpt_range range;
	const struct preset_options *options;
	bool has_sound;

	struct preset *preset; /* gives units to events without one */
	struct score *score;
	struct profiles *profiles;
	int64_t end_ns; /* of what the page shows */
};

/* Reads the input, and refuses a range that cannot be reported. Returns 0 or -errno; take_close() is due
 * anyway. */
int take_open(struct take *take, struct problem *problem);
void take_close(struct take *take);

/* Writes its object of the index, and adds the blocks which that names. comparison may be NULL. Returns 0 or
 * -errno. src/web/page/report/index.d.ts describes the object. */
int take_write(struct take *take, const struct comparison *comparison, struct blocks *blocks, FILE *json,
               struct problem *problem);
