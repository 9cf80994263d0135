/* Presets from INI files, as earshot-preset(5) describes them. */
#pragma once

#include "patch/preset/preset.h"

#include <limits.h>

#define PRESET_DEFAULT "default"

enum { PRESET_SIZE_MAX = 1 << 20, PRESET_VERSION = 2 };

/* Fills path with the file that preset_load() would read. Returns 0 or -errno. */
int preset_locate(char path[PATH_MAX], const char *name_or_path, struct problem *problem);

/* These return 0 and a preset for the caller to free, or -errno and NULL. */

/* NULL means "default". Anything with a slash is a path, and so is a name that no preset has. */
int preset_load(struct preset **out, const char *name_or_path, struct problem *problem);
int preset_load_path(struct preset **out, const char *path, struct problem *problem);

/* From a file's bytes, in UTF-8 or UTF-16. The label is its path, for messages and for finding samples. */
int preset_parse(struct preset **out, struct text bytes, const char *label, struct problem *problem);
