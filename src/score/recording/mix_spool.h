/* A recording's mixes, kept in a nameless file until their turn. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

#include <stdint.h>

/* Starts as zeros. Add all, in order of time, then rewind, then take. */
struct mix_spool {
	FILE *file;
	bool has_next;
	int64_t next_ns;
	char *preset;
};

/* These two return 0 or -errno. */
int mix_spool_add(struct mix_spool *spool, int64_t ns, struct text preset, struct problem *problem);
int mix_spool_rewind(struct mix_spool *spool, struct problem *problem);

/* Takes all up to that time. Returns whether there was any, and the last one's text, good until the next
 * call. */
bool mix_spool_take(struct mix_spool *spool, int64_t until_ns, struct text *preset);
void mix_spool_close(struct mix_spool *spool);
