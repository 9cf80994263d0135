#include "probes/cpu/stack_reader.h"

#include "base/macros.h"
#include "base/report.h"

void stack_reader_init(struct stack_reader *reader, pid_t root)
{
	reader->binaries.root = root;
	spaces_init(&reader->spaces);
}

void stack_reader_clear(struct stack_reader *reader)
{
	spaces_clear(&reader->spaces);
	binaries_clear(&reader->binaries);
}

/* Adds the frames of the instruction that the unwinder is at. Returns false if there is no going further. */
static bool add_frames(struct stack_reader *reader, struct space *space, struct unwind_rule *rule)
{
	const struct unwinder *unwinder = &reader->unwinder;
	const uint64_t address = unwinder_address(unwinder);
	struct region *region = space_find(space, address);
	struct frames *frames = &reader->frames;
	struct frame *first = &frames->at[frames->count];
	const struct site *site = NULL;
	const bool is_read =
		!region || binaries_find(&reader->binaries, region, unwinder->snapshot->tid, address, &site);

	*rule = site ? site->rule : (struct unwind_rule){ 0 };
	if (site)
		memcpy(first, site->frames, site->n_frames * sizeof(*first));
	else if (region)
		image_describe_file(region->path, first);
	else
		*first = (struct frame){ .is_jit = true };
	frames->count += site ? site->n_frames : 1;
	for (struct frame *frame = first; frame < frames->at + frames->count; frame++) {
		frame->address = address;
		frame->sp = unwinder->sp;
	}
	return is_read;
}

static void read_native_frames(struct stack_reader *reader, struct space *space,
                               const struct snapshot *snapshot)
{
	struct unwinder *unwinder = &reader->unwinder;
	struct frames *frames = &reader->frames;
	struct unwind_rule rule = { 0 };

	unwinder_start(unwinder, snapshot, space);
	/* A thread that is starting or ending a program has no registers of its own. */
	if (snapshot->is_in_kernel && !space_has_code(space, snapshot->pc))
		return;
	for (size_t first = 0; first + INLINE_DEPTH_MAX < FRAMES_MAX;) {
		if (!add_frames(reader, space, &rule) || !unwinder_step(unwinder, &rule))
			break;
		while (first < frames->count)
			frames->at[first++].end_sp = unwinder->sp;
	}
	frames->is_whole = rule.is_outermost;
	if (unwinder->is_denied && !reader->has_reported_denial) {
		reader->has_reported_denial = true;
		report("may not read the memory of process %d, so its waits have no callers: run this with "
		       "sudo",
		       snapshot->pid);
	}
}

/* For a sample that fell in a system call or a page fault. */
static void add_kernel_frame(struct frames *frames)
{
	frames->count = MIN(frames->count + 1, FRAMES_MAX);
	memmove(frames->at + 1, frames->at, (frames->count - 1) * sizeof(*frames->at));
	frames->at[0] = (struct frame){ .function = KERNEL_FUNCTION, .is_named = true };
}

/* Turns the frames round. A stack that is too deep loses its middle. */
static size_t list_frames(const struct frames *frames, struct stack_frame result[STACK_FRAMES_MAX])
{
	const size_t n_outer = STACK_FRAMES_MAX / 4, count = MIN(frames->count, STACK_FRAMES_MAX);

	for (size_t i = 0; i < count; i++) {
		const struct frame *frame = &frames->at[(i < n_outer ? frames->count : count) - 1 - i];

		result[i] = (struct stack_frame){ text_of(*frame->function ? frame->function : "unknown"),
			                          text_of(frame->file), frame->line, frame->is_own };
	}
	return count;
}

void stack_reader_read(struct stack_reader *reader, const struct snapshot *snapshot, int64_t now_ns,
                       struct stack_sample *sample)
{
	struct space *space = spaces_get(&reader->spaces, snapshot->pid, snapshot->tid);

	reader->frames.count = 0;
	reader->frames.is_whole = false;
	binaries_allow(&reader->binaries, (int64_t)sample->weight_ns);
	if (space) {
		read_native_frames(reader, space, snapshot);
		runtime_add_frames(&space->runtime, space->regions, space->n_regions, &space->jit, snapshot,
		                   now_ns, &reader->frames);
	}
	if (snapshot->is_in_kernel)
		add_kernel_frame(&reader->frames);
	sample->program = text_of(space ? space->program : "");
	sample->frames = reader->result;
	sample->n_frames = list_frames(&reader->frames, reader->result);
}
