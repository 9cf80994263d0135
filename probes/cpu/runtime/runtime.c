#include "probes/cpu/runtime/runtime.h"

#include "base/clock.h"
#include "probes/cpu/jvm/jvm.h"
#include "probes/cpu/python/python.h"
#include "probes/cpu/runtime/node.h"

#include <stdlib.h>

#define PROMPT_NS (10 * NS_PER_S)

static int64_t prompt_until_ns;

static void search(struct runtime *runtime, const struct region *regions, size_t n_regions, pid_t tid)
{
	for (size_t i = runtime->n_regions_seen; i < n_regions; i++) {
		if (!runtime->python)
			runtime->python = python_new(&regions[i], tid);
		if (!runtime->jvm)
			runtime->jvm = jvm_new(&regions[i]);
		runtime->is_node |= node_is_binary(regions[i].path);
	}
	runtime->n_regions_seen = n_regions;
}

static bool owns_binary(const struct runtime *runtime, const char *path)
{
	return (runtime->python && python_owns_binary(runtime->python, path)) ||
	       (runtime->jvm && jvm_owns_binary(runtime->jvm, path)) ||
	       (runtime->is_node && (node_is_binary(path) || node_is_library(path)));
}

static void disown_binaries(const struct runtime *runtime, const struct region *regions, size_t n_regions,
                            struct frames *frames)
{
	for (struct frame *frame = frames->at; frame < frames->at + frames->count; frame++)
		for (size_t i = 0; frame->is_own && i < n_regions; i++)
			if (frame->address >= regions[i].start && frame->address < regions[i].end)
				frame->is_own = !owns_binary(runtime, regions[i].path);
}

static void name_from_perf_map(const struct runtime *runtime, struct jit *jit,
                               const struct snapshot *snapshot, int64_t now_ns, struct frames *frames)
{
	for (struct frame *frame = frames->at; frame < frames->at + frames->count; frame++) {
		if (frame->is_named)
			continue;
		jit->may_be_unlinked = runtime->is_node;

		const char *label = jit_find(jit, snapshot->tid, frame->address, now_ns);

		if (label) {
			name_of_jit_code(label, frame->function);
			frame->is_named = frame->is_own = true;
			if (runtime->is_node)
				node_describe(label, frame);
		} else if (runtime->is_node && frame->is_jit && snapshot->is_sample) {
			node_advise(jit);
		}
	}
}

void runtime_add_frames(struct runtime *runtime, const struct region *regions, size_t n_regions,
                        struct jit *jit, const struct snapshot *snapshot, int64_t now_ns,
                        struct frames *frames)
{
	/* A new mapping may take the place of old ones. */
	if (n_regions < runtime->n_regions_seen)
		runtime->n_regions_seen = 0;
	search(runtime, regions, n_regions, snapshot->tid);
	if (runtime->python || runtime->jvm || runtime->is_node)
		disown_binaries(runtime, regions, n_regions, frames);
	if (runtime->jvm)
		jvm_add_frames(runtime->jvm, snapshot, now_ns, frames);
	if (runtime->python) {
		python_add_frames(runtime->python, snapshot, now_ns, frames);
		prompt_until_ns = now_ns + PROMPT_NS;
	}
	name_from_perf_map(runtime, jit, snapshot, now_ns, frames);
}

void runtime_clear(struct runtime *runtime)
{
	free(runtime->python);
	free(runtime->jvm);
}

bool runtime_needs_prompt_samples(int64_t now_ns)
{
	return now_ns < prompt_until_ns;
}
