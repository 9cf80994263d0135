/* What a process's language runtime adds to the machine's frames: CPython, HotSpot, or any with a perf map.
 */
#pragma once

#include "probes/cpu/binaries.h"
#include "probes/cpu/frames.h"
#include "probes/cpu/jit.h"
#include "probes/cpu/snapshot.h"

/* Starts zeroed. */
struct runtime {
	struct python *python;
	struct jvm *jvm;
	size_t n_regions_seen;
	bool is_node;
};

/* The regions are all those of the snapshot's process. */
void runtime_add_frames(struct runtime *runtime, const struct region *regions, size_t n_regions,
                        struct jit *jit, const struct snapshot *snapshot, int64_t now_ns,
                        struct frames *frames);

void runtime_clear(struct runtime *runtime);

/* Whether a recent sample was of Python, whose frames are not in a sample but must be read right after it. */
bool runtime_needs_prompt_samples(int64_t now_ns);
