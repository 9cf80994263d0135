/* Turns a voice's events into cues, at a bounded rate. Past its budget they are merged into runs, which keep
 * their count, their mean and their peak. So the engine's work depends on its voices, not on what arrives. */
#pragma once

#include "engine/capacity.h"
#include "engine/cue.h"
#include "wire/events.h"
#include "wire/run_sum.h"

typedef void cue_sink(void *context, const struct cue *cue);

struct cue_budget_run {
	int64_t start_ns, end_ns;
	struct run_sum sum;
};

/* Events that are late, or thinned, are merged only with their like. */
enum { CUE_BUDGET_LATE = 1, CUE_BUDGET_THINNED = 2, CUE_BUDGET_RUNS = 4 };

struct cue_budget_voice {
	int64_t paid_until_ns;
	struct sound sound;
	bool is_copy; /* as in struct cue */
	struct cue_budget_run merged[CUE_BUDGET_RUNS];
};

/* Starts as zeros, but for the sink. */
struct cue_budget {
	cue_sink *sink;
	void *context;
	bool has_merged;
	struct cue_budget_voice voice[VOICES_MAX];
};

void cue_budget_add(struct cue_budget *budget, const struct events *events, unsigned voice,
                    struct sound sound, bool is_shared, int64_t now_ns);

/* Says whether the voice's next events are copies of some that sound elsewhere. */
void cue_budget_set_copying(struct cue_budget *budget, unsigned voice, bool is_copy);

/* Sends what has been merged. Call it every few milliseconds. */
void cue_budget_flush(struct cue_budget *budget);
