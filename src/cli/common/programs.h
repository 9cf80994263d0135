/* Where Earshot's other programs are. Those that came with the running executable win, whether it is in a
 * build tree or an installation that has been moved; then come the configured directories. */
#pragma once

#include "base/problem.h"

#include <limits.h>
#include <stdbool.h>

/* Each returns 0 or -errno. */
int programs_find_self(char path[PATH_MAX], struct problem *problem);
int programs_find_probe(const char *name, char path[PATH_MAX], struct problem *problem);
int programs_find_scene(const char *name, char path[PATH_MAX], struct problem *problem);
int programs_find_library(const char *name, char path[PATH_MAX], struct problem *problem);

/* Looks for anyone's program as a shell does, and takes the first that passes access() with that mode. */
bool programs_search_path(const char *name, int mode, char path[PATH_MAX]);
