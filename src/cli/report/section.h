/* One input of a report on its way into the page: its sound and its figures. */
#pragma once

#include "cli/common/input.h"
#include "cli/common/preset_options.h"
#include "cli/common/summing.h"

#include <stdio.h>

struct report_request {
	char **inputs; /* ends with NULL */
	const char *output;
	struct excerpt_range range;
	struct preset_options preset;
};

/* Writes the sound and the figures of the file at path, and fills the summary unless it is NULL. Returns 0 or
 * -errno. */
int section_write(const struct report_request *request, const char *path, struct summary *summary, FILE *out,
                  struct problem *problem);

/* Words errno as a failure to write the page. Returns -EIO. */
int report_cannot_write(const struct report_request *request, struct problem *problem);
