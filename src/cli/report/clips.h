/* For the legend: a few seconds of each effect's stem, from where it sounds most. */
#pragma once

#include "cli/report/blocks.h"
#include "patch/route/player.h"

/* Starts as zeros. */
struct clips {
	struct clip *best[EFFECTS_MAX], *latest[EFFECTS_MAX];
};

void clips_release(struct clips *clips);

/* Takes a chunk's frames from start up to end. The preset names its stems. Returns 0 or -ENOMEM. */
int clips_add(struct clips *clips, const struct preset *preset, const struct player_chunk *chunk,
              size_t start, size_t end);

/* Writes an array with each effect's name, description and blocks of MP3. Returns 0 or -errno. */
int clips_store(struct clips *clips, struct blocks *blocks, FILE *json, struct problem *problem);
