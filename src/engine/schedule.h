/* Cues waiting for their frame: a timing wheel with a few lists for each block. */
#pragma once

#include "engine/capacity.h"
#include "engine/voice.h"

enum { SCHEDULE_ENTRIES = 131072, SCHEDULE_BUCKETS = 4096 };

/* Walking one list means waiting for memory at every entry. Several, walked in turns, wait together. */
enum { SCHEDULE_STRANDS = 4 };

enum schedule_step { STEP_TICK, STEP_EXACT_RUN, STEP_DENSE_BEGIN, STEP_DENSE_END };

struct schedule_entry {
	double frame, end_frame; /* the next step's, and the span's */
	uint64_t amount;         /* events to come, or a dense run's density */
	uint64_t serial;
	uint32_t next; /* 0 ends a list: entry 0 is never used */
	float quality;
	struct sound sound;
	uint8_t voice, step;
	uint8_t offset; /* of frame in its block */
};

/* Starts as zeros. */
struct schedule {
	int64_t block; /* the next to be dealt */
	uint64_t serial;
	uint32_t n_waiting, n_free;
	unsigned n_voices_used; /* the highest that has had a cue, plus one */
	uint32_t bucket[SCHEDULE_BUCKETS][SCHEDULE_STRANDS];
	uint32_t free[SCHEDULE_ENTRIES]; /* a stack of the entries that have been used before */
	struct schedule_entry entry[SCHEDULE_ENTRIES + 1];
};

/* [process] A cue from the past starts at once. Returns 0 or -ENOSPC. */
int schedule_add(struct schedule *schedule, const struct cue *cue, double frames_per_ns);

/* [process] Deals the next block's events to their voices. Returns whether there were any. */
bool schedule_deal(struct schedule *schedule, struct voice voices[VOICES_MAX]);
