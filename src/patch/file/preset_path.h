/* Where presets are kept: the user's directory, then those that came with the program. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

#include <limits.h>

typedef void preset_visitor(void *context, const char *name);

/* Visits each known name once: a directory at a time, and in order within it. */
void preset_path_list(preset_visitor *visit, void *context);

enum { PRESET_NAME_MAX = 128 };

/* A file's name without its ".ini". */
struct text preset_name_of(struct text file_name);

/* Fills plain with an untrusted name, less any ".ini", if it can only mean a visible file within a directory.
 * Returns 0 or -EINVAL. */
int preset_name_check(char plain[PRESET_NAME_MAX + 1], struct text name, struct problem *problem);

/* Fills path with NAME.ini in the user's directory, which need not exist. Returns 0 or -errno. */
int preset_path_of_users(char path[PATH_MAX], const char *name, struct problem *problem);

/* Fills path with the first NAME.ini. Returns 0, or -ENOENT with the known names listed. */
int preset_path_find(char path[PATH_MAX], const char *name, struct problem *problem);
