/* A recording's mixes, kept in a nameless file until their turn. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

#include <stdint.h>

/* When a mix took effect. A server gives an event its effect on arrival, and sounds it later, so the effects'
 * settings change at a time, and the rules at a place in the stream. */
struct mix_start {
	int64_t ns;
	uint64_t edit;     /* its rules hold for events with at least this number, */
	int64_t events_ns; /* and for any others from this time on */
};

/* Starts as zeros. Add all, in order of time, then rewind, then take. */
struct mix_spool {
	FILE *file;
	bool has_next;
	struct mix_start next;
	char *preset;
};

/* These two return 0 or -errno. */
int mix_spool_add(struct mix_spool *spool, struct mix_start start, struct text preset,
                  struct problem *problem);
int mix_spool_rewind(struct mix_spool *spool, struct problem *problem);

/* Takes all up to that time. Returns whether there was any, and the last one's start and text, good until the
 * next call. */
bool mix_spool_take(struct mix_spool *spool, int64_t until_ns, struct mix_start *start, struct text *preset);
void mix_spool_close(struct mix_spool *spool);
