/* Presets to INI files, which read back as the same state. */
#pragma once

#include "patch/preset/preset.h"

enum preset_samples {
	PRESET_NAMES_SAMPLES, /* by their absolute paths */
	PRESET_LINKS_SAMPLES, /* from samples/ beside the preset, so that "tar -h" takes them along */
};

/* Returns 0 and a string for the caller to free, or -errno and NULL. */
int preset_format(char **out, const struct preset *preset, struct problem *problem);

/* Replaces the file whole or not at all, and makes its directories. A symbolic link at that path is replaced,
 * never followed. Returns 0 or -errno. */
int preset_save(const struct preset *preset, const char *path, enum preset_samples samples,
                struct problem *problem);
