/* Which few functions have lately had the most CPU time. No I/O. */
#pragma once

#include "probes/cpu/name.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HOT_MAX = 4, HOT_CANDIDATES = 64, HOT_NOTE_SIZE = 240 };

struct spot {
	char name[NAME_SIZE], note[HOT_NOTE_SIZE]; /* the latest sample's */
	double recent_ns;                          /* fades */
	int64_t span_ns;                           /* in this span */
	int64_t odd_ns;                            /* for the caller: time that it has yet to send */
	bool is_hot;
};

/* Starts zeroed, but for period_ns. */
struct hot {
	int64_t period_ns; /* what one sample stands for */
	struct spot spots[HOT_CANDIDATES];
	struct spot all;
};

/* One sample. The name may be empty. */
void hot_add_sample(struct hot *hot, const char *name, const char *note);
void hot_add_nameless(struct hot *hot, int64_t cpu_ns);

/* Sets is_hot on at most HOT_MAX spots. */
void hot_choose(struct hot *hot);

/* A spot's part of the recent CPU time, from 0 to 1. */
double hot_share(const struct hot *hot, const struct spot *spot);

/* Ends a span of that length. */
void hot_next_span(struct hot *hot, int64_t span_ns);
