/* Stack samples, added up by activity and by slice of time, in bounded memory. No I/O. */
#pragma once

#include "base/hash_table.h"
#include "insight/change.h"
#include "wire/stack.h"

enum { TIMELINE_SLICES_MAX = 512, TIMELINE_SOURCES_MAX = 64, TIMELINE_ACTIVITIES_MAX = 8192 };
enum { COMMONEST_MAX = 4 };

/* Who has first claim on wall time when threads do different things at once. Each of the later ones usually
 * waits for a thread of an earlier one, as a parent does for its child. */
enum claim {
	CLAIM_WORK, /* running, or waiting for something outside the program */
	CLAIM_SLEEP,
	CLAIM_LOCK,
	CLAIM_RUNTIME_SLEEP, /* with none of the program's own code on the stack */
	CLAIM_CHILD,
	CLAIM_IDLE,
	N_CLAIMS,
};

/* The heaviest few of any number of keys, by the Misra-Gries method: no weight is too high. */
struct commonest {
	uint64_t key[COMMONEST_MAX];
	double seconds[COMMONEST_MAX];
};

/* One function of one program, in one state, with one peer. */
struct activity {
	struct hash_link link;
	struct activity *next; /* of its source */
	enum thread_state state;
	enum claim claim;
	struct text program, function, file, peer; /* any may be empty */
	double thread_seconds;
	struct commonest lines, leaves;
	struct kept_text leaf[COMMONEST_MAX];
	float slice[TIMELINE_SLICES_MAX]; /* seconds of its threads, until wall_time_share() */
	char bytes[];
};

struct source_timeline {
	struct kept_text name;
	int64_t first_ns, last_ns; /* of its samples */
	struct activity *activities;
	size_t n_activities;
};

struct timeline {
	int64_t from_ns, to_ns, slice_ns;
	size_t n_slices, n_sources;
	struct source_timeline source[TIMELINE_SOURCES_MAX];
	bool lacks_sources, lacks_names; /* to a limit */
	struct hash_table table;
	uint64_t seed;
};

void timeline_init(struct timeline *timeline, int64_t from_ns, int64_t to_ns, uint64_t seed);
void timeline_release(struct timeline *timeline);

/* Takes the part of a sample that is in range. They may come in any order. Returns 0 or -ENOMEM. */
int timeline_add(struct timeline *timeline, const struct stack_sample *sample);

/* How long a slice is, without what lies before the source's first sample or after its last. */
double timeline_slice_seconds(const struct timeline *timeline, const struct source_timeline *source,
                              size_t slice);

/* The index of the heaviest. */
size_t commonest_first(const struct commonest *commonest);
