/* Gives each type, source and detail a lane, in bounded memory. A first reading of the events finds the
 * busiest, and in a second the rest count as "other". */
#pragma once

#include "cli/export/key_set.h"
#include "insight/change.h"
#include "patch/preset/preset.h"

enum lane_level { LANE_TYPE, LANE_SOURCE, LANE_DETAIL, N_LANE_LEVELS };

/* Of each level, apart from those that are reserved and those called "other". */
enum { LANES_MAX = 4096 };

struct lane_set {
	struct key_set names;
	bool has_folded[N_LANE_LEVELS];
};

void lane_set_init(struct lane_set *set);
void lane_set_release(struct lane_set *set);

/* The first reading. What a change names keeps its lane, however few its events. These return 0 or -ENOMEM.
 */
int lane_set_reserve(struct lane_set *set, const struct change *change);
int lane_set_survey(struct lane_set *set, const struct events *events);
int lane_set_choose(struct lane_set *set);

/* The second reading. Counts the events, and returns the index of their innermost lane, or -ENOMEM. */
int lane_set_add(struct lane_set *set, const struct events *events);

/* An array of [parent's index or -1, name, count, unit, effect]. A parent comes before its children. */
void lane_set_write_json(const struct lane_set *set, const struct preset *preset, FILE *out);
