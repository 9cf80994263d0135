/* Which controls a tablet gets, where they lie, and their addresses. */
#pragma once

#include "patch/preset/preset.h"

enum { LAYOUT_PRESETS_MAX = 128 };

struct layout {
	const struct preset *preset; /* as loaded, so with no gap among its effects */
	const char *title;
	size_t n_presets;
	char preset_name[LAYOUT_PRESETS_MAX][256]; /* each gets a button */
};

/* Whether the page of presets has buttons for that name in any case. */
bool layout_is_snapshot(const char *name);

/* Gives a .tosc file's bytes, for the caller to free. Returns 0 or -ENOMEM. */
int layout_encode(const struct layout *layout, unsigned char **bytes, size_t *size);
