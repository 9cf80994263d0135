/* A recording, a CSV file or a file of OTLP/JSON lines, given out in order of time from 0, in memory that
 * does not grow with the file. */
#pragma once

#include "base/problem.h"
#include "score/recording/mix_spool.h"
#include "score/stack_spool.h"
#include "score/time_of_day.h"
#include "wire/batch.h"
#include "wire/events.h"

struct score;

enum { SCORE_GAPS_MAX = 256 };

struct score_outline {
	bool has_events;
	int64_t first_ns; /* when the first events start */
	int64_t last_ns;  /* when the last events are over */
	struct stack_extent stacks;
	bool has_time_of_day;
	int64_t time_of_day_ns;       /* since the epoch, at the score's time 0 */
	struct wall_clock clock;      /* the same, and where it was stepped; ask wall_clock_at() */
	char bounds[96];              /* where the file says so, to help find a stray time */
	struct problem warning;       /* empty, or what was odd but could be read */
	char home[WIRE_TEXT_MAX + 1]; /* the host that recorded it, or empty */
	size_t n_gaps;
	struct gap gap[SCORE_GAPS_MAX]; /* in order; the last takes in any further ones */
};

/* Reads and checks all of fd, which may be a pipe. Returns 0 or -errno, with the name in problem. */
int score_open(struct score **out, int fd, const char *name, struct problem *problem);
void score_close(struct score *score);

const struct score_outline *score_outline(const struct score *score);

/* Returns 1, 0 at the end, or -errno. The names are good until the next call. */
int score_next(struct score *score, struct events *events, struct problem *problem);

/* The same for goodbyes, which have only a source and start_ns. They are in order among themselves. */
int score_next_goodbye(struct score *score, struct events *goodbye, struct problem *problem);

/* Starts again from the first event and goodbye. Returns 0 or -errno. */
int score_rewind(struct score *score, struct problem *problem);

/* The same for stack samples, in order of start_ns. They are read apart from the events, and have a rewind of
 * their own. stack_sample_clip() cuts one to a range. */
int score_next_stack(struct score *score, struct stack_sample *sample, struct problem *problem);
int score_rewind_stacks(struct score *score, struct problem *problem);

/* The mixes that a recording was played with; other files have none. */
struct mix_spool *score_mixes(struct score *score);
