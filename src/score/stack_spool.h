/* A recording's stack samples, in order of time and in bounded memory. The packs wait in a nameless file in
 * $TMPDIR, and only each sample's place is sorted. */
#pragma once

#include "base/problem.h"
#include "wire/stack.h"

struct stack_spool;

struct stack_extent {
	bool has_stacks;
	int64_t first_ns; /* when the first sample starts */
	int64_t last_ns;  /* when the last is over */
};

/* Add all, then finish, then take them. These return 0 or -errno. */
int stack_spool_open(struct stack_spool **out, struct problem *problem);
/* Widens the extent. What lies before time 0 is left out, and so is a pack from where it is damaged. */
int stack_spool_add(struct stack_spool *spool, int64_t ns, struct text source, struct text pack,
                    struct stack_extent *extent, struct problem *problem);
int stack_spool_finish(struct stack_spool *spool, struct problem *problem);
int stack_spool_rewind(struct stack_spool *spool, struct problem *problem);

/* Returns 1, 0 at the end, or -errno. The sample is good until the next call. */
int stack_spool_next(struct stack_spool *spool, struct stack_sample *sample, struct problem *problem);

void stack_spool_close(struct stack_spool *spool);
