/* Where presets are kept: the user's directory, then those that came with the program. */
#pragma once

#include "base/problem.h"

#include <limits.h>

/* Fills path with the first NAME.ini. Returns 0, or -ENOENT with the known names listed. */
int preset_path_find(char path[PATH_MAX], const char *name, struct problem *problem);
