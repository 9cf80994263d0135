/* Options that are kept in a file, as "name = value" under [serve], for a command that is started without
 * any. */
#pragma once

#include "base/options.h"

enum { KEPT_OPTIONS_MAX = 256, KEPT_OPTIONS_SIZE = 1 << 14 };

/* A command line. */
struct kept_options {
	int argc;
	char *argv[KEPT_OPTIONS_MAX + 2];
	char words[KEPT_OPTIONS_SIZE];
};

/* Only the options with a bit in keepable are allowed. Returns 0, -ENOENT without the file, or another
 * -errno. */
int kept_options_read(struct kept_options *kept, const char *path, const struct usage *usage,
                      uint32_t keepable, struct problem *problem);

/* Writes the lines in first, then those of the command line's options with a bit in keepable. Returns 0 or
 * -errno. */
int kept_options_write(const char *path, const char *first, struct options *options, uint32_t keepable,
                       struct problem *problem);
