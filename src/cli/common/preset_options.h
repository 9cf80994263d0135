/* --preset and --map, which every subcommand that makes sound shares. */
#pragma once

#include "base/options.h"
#include "patch/preset/preset.h"

/* Starts zeroed. Borrows the command line. */
struct preset_options {
	const char *name; /* of --preset, or NULL for the default */
	size_t n_maps;
	const char *map[RULES_MAX];
};

/* Takes the latest option's value as PATTERN=EFFECT. Exits on wrong usage. */
void preset_options_add_map(struct preset_options *preset_options, const struct options *options);

/* The preset with the --map rules after its own, for the caller to free. Returns 0, or -errno and NULL.
 * A bad --map is wrong usage, and exits. */
int preset_options_load(const struct preset_options *preset_options, struct preset **out,
                        struct problem *problem);
