/* Options that are kept in a file, as "name = value" under [serve], for a command that is started without
 * any. */
#pragma once

#include "base/options.h"

enum { SAVED_OPTIONS_MAX = 256, SAVED_OPTIONS_SIZE = 1 << 14 };

/* A command line. */
struct saved_options {
	int argc;
	char *argv[SAVED_OPTIONS_MAX + 2];
	char words[SAVED_OPTIONS_SIZE];
};

/* Only the options with a bit in keepable are allowed. Returns 0, -ENOENT without the file, or another
 * -errno. */
int saved_options_read(struct saved_options *saved, const char *path, const struct usage *usage,
                       uint32_t keepable, struct problem *problem);

/* Writes the lines in first, then those of the command line's options with a bit in keepable. Returns 0 or
 * -errno. */
int saved_options_write(const char *path, const char *first, struct options *options, uint32_t keepable,
                        struct problem *problem);
