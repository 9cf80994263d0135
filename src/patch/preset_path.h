/* Where presets are kept: the user's directory, then those that came with the program. */
#pragma once

#include "base/problem.h"

#include <limits.h>

typedef void preset_visitor(void *context, const char *name);

/* Visits each known name once: a directory at a time, and in order within it. */
void preset_path_list(preset_visitor *visit, void *context);

/* Fills path with the first NAME.ini. Returns 0, or -ENOENT with the known names listed. */
int preset_path_find(char path[PATH_MAX], const char *name, struct problem *problem);
