#include "probes/cpu/stack_reader.h"

#include "base/macros.h"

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

static void read_native_frames(struct stack_reader *reader, struct space *space,
                               const struct snapshot *snapshot, int64_t weight_ns)
{
	struct region *region = space_find(space, snapshot->pc);
	struct frame *frame = reader->frames.at;
	const char *symbol = NULL;

	*frame = (struct frame){ .address = snapshot->pc, .sp = snapshot->sp, .is_jit = !region };
	reader->frames.count = 1;
	if (!region)
		return;
	name_of_file(region->path, frame->file);
	binaries_find(&reader->binaries, region, snapshot->tid, frame->address, weight_ns, &symbol);
	frame->is_named = symbol;
	if (symbol)
		name_of_symbol(symbol, frame->function);
	else
		name_of_file(region->path, frame->function);
}

/* Names compiled code, and puts an interpreter's frames among the machine's. */
static void add_runtime_frames(struct stack_reader *reader, struct space *space,
                               const struct snapshot *snapshot, int64_t now_ns)
{
	for (struct frame *frame = reader->frames.at; frame < reader->frames.at + reader->frames.count; frame++) {
		const char *label =
			frame->is_named ? NULL : jit_find(&space->jit, snapshot->tid, frame->address, now_ns);

		if (label) {
			name_of_jit_code(label, frame->function);
			frame->is_named = frame->is_own = true;
		}
	}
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
	if (space) {
		read_native_frames(reader, space, snapshot, (int64_t)sample->weight_ns);
		add_runtime_frames(reader, space, snapshot, now_ns);
	}
	sample->program = text_of("");
	sample->frames = reader->result;
	sample->n_frames = list_frames(&reader->frames, reader->result);
}
