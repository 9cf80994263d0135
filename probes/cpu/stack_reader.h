/* Turns a thread's registers and stack memory into named frames. It never pauses the thread. */
#pragma once

#include "probes/cpu/frames.h"
#include "probes/cpu/native/unwinder.h"
#include "probes/cpu/snapshot.h"
#include "probes/cpu/spaces.h"
#include "wire/stack.h"

/* Large: keep it off the stack. */
struct stack_reader {
	struct spaces spaces;
	struct binaries binaries;
	struct unwinder unwinder;
	bool has_reported_denial;
	struct frames frames;
	struct stack_frame result[STACK_FRAMES_MAX];
};

/* The reader starts zeroed. Root is the first process of the tree. */
void stack_reader_init(struct stack_reader *reader, pid_t root);
void stack_reader_clear(struct stack_reader *reader);

/* Sets the sample's frames and n_frames, which is 0 if nothing could be read, and its program. They last
 * until the next call. Set its weight_ns first: it pays for the reading of files. */
void stack_reader_read(struct stack_reader *reader, const struct snapshot *snapshot, int64_t now_ns,
                       struct stack_sample *sample);
