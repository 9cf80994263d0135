#include "cli/report/flame.h"

#include "base/macros.h"
#include "cli/export/key_set.h"
#include "cli/export/selection.h"
#include "cli/report/tile.h"

#include <stdlib.h>

enum { FRAMES_MAX = 100000 };

_Static_assert(FRAMES_MAX + 1 < (int)TILE_SERIES_MAX, "each frame is a series");

/* A key's data. Its text is the parent's number, the name's length, the name, and the file or peer. */
struct frame {
	struct frame_head {
		uint32_t parent, name_length;
	} head;
	uint32_t line;
	int64_t line_lead; /* a majority vote finds the line that has most of the time */
};

struct flame {
	struct key_set frames;
	struct pyramid *pyramid;
	struct selection selection;
	uint64_t spare_ns; /* what rounding to microseconds has left over */
	bool is_cut;
};

static void vote(struct frame *frame, uint32_t line, int64_t weight)
{
	frame->line_lead += line == frame->line ? weight : -weight;
	if (frame->line_lead < 0) {
		frame->line = line;
		frame->line_lead = -frame->line_lead;
	}
}

/* NULL without memory, or without room, which sets is_cut. */
static struct key *find_frame(struct flame *flame, const struct key *parent, struct text name,
                              struct text place, bool may_refuse)
{
	char bytes[sizeof(struct frame_head) + 2 * (size_t)SELECTION_NAME_MAX], *end = bytes;

	name = text_shorten(name, SELECTION_NAME_MAX);

	const struct frame_head head = { parent ? (uint32_t)parent->number : 0, (uint32_t)name.length };

	text_append(&end, (struct text){ (const char *)&head, sizeof(head) });
	text_append(&end, name);
	text_append(&end, text_shorten(place, SELECTION_NAME_MAX));

	const struct text text = { bytes, (size_t)(end - bytes) };
	const bool is_full =
		may_refuse && (flame->frames.n_added >= FRAMES_MAX || key_set_is_full(&flame->frames));
	struct key *key =
		is_full ? key_set_find(&flame->frames, text) : key_set_add(&flame->frames, text, NULL);

	if (key)
		((struct frame *)key->data)->head = head;
	flame->is_cut |= is_full && !key;
	return key;
}

static int add_sample(struct flame *flame, const struct stack_sample *sample, struct problem *problem)
{
	const bool is_waiting = sample->state != THREAD_BUSY;
	const uint64_t weight_ns = saturating_add(sample->weight_ns, flame->spare_ns);
	const struct events time = { .start_ns = sample->start_ns,
		                     .span_ns = sample->span_ns,
		                     .count = weight_ns / 1000,
		                     .mean = is_waiting,
		                     .peak = is_waiting };
	struct key *innermost = find_frame(flame, NULL, sample->program, text_of(""), true);

	for (size_t i = 0; innermost && i < sample->n_frames; i++) {
		const struct stack_frame *frame = &sample->frames[i];
		const bool is_wait = is_waiting && i == sample->n_frames - 1;
		struct key *key = find_frame(flame, innermost, frame->function,
		                             is_wait ? sample->peer : frame->file, true);

		if (!key && !flame->is_cut)
			return report_lacks_memory(problem);
		if (!key)
			break;
		vote((struct frame *)key->data, frame->line, (int64_t)MIN(time.count, UINT32_MAX));
		innermost = key;
	}
	if (!innermost && flame->is_cut)
		innermost = find_frame(flame, NULL, text_of("other"), text_of(""), false);
	if (!innermost)
		return report_lacks_memory(problem);
	flame->spare_ns = weight_ns % 1000;
	return pyramid_add(flame->pyramid, (uint32_t)innermost->number - 1, &time);
}

static void write_frame(const struct key *key, FILE *out)
{
	const struct frame *frame = (const struct frame *)key->data;
	const struct text names = text_from(key->text, sizeof(frame->head));
	char bytes[SELECTION_NAME_MAX + 16];
	struct text place = text_copy(bytes, text_from(names, frame->head.name_length));

	if (place.length && frame->line)
		place.length += (size_t)snprintf(bytes + place.length, 16, ":%u", frame->line);
	fprintf(out, "[%d,", (int)frame->head.parent - 1);
	text_write_json((struct text){ names.bytes, frame->head.name_length }, out);
	putc(',', out);
	text_write_json(place, out);
	fputs(key->next ? "]," : "]", out);
}

/* Returns the block's number, or -errno. */
static int store_frames(const struct flame *flame, struct blocks *blocks, struct problem *problem)
{
	char *bytes = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&bytes, &length);

	if (!out)
		return report_lacks_memory(problem);
	putc('[', out);
	for (const struct key *key = flame->frames.first; key; key = key->next)
		write_frame(key, out);
	putc(']', out);

	const int result =
		fclose(out) ? report_lacks_memory(problem)
			    : blocks_deflate(blocks, (struct text){ bytes, length }, BLOCK_LATE, problem);

	free(bytes);
	return result;
}

int flame_write(struct score *score, const struct excerpt_range *range, const struct pyramid_plan *plan,
                struct blocks *blocks, bool *is_cut, FILE *json, struct problem *problem)
{
	struct flame flame = {
		.frames.data_size = sizeof(struct frame),
		.pyramid = pyramid_new(plan, blocks, problem),
		.selection = { .score = score, .range = range, .states = STATES_BUSY | STATES_WAITING },
	};
	struct stack_sample sample;
	int result = flame.pyramid ? score_rewind_stacks(score, problem) : report_lacks_memory(problem);

	while (!result && (result = selection_next(&flame.selection, &sample, problem)) > 0)
		result = add_sample(&flame, &sample, problem);
	if (!result)
		result = store_frames(&flame, blocks, problem);
	if (result >= 0) {
		fprintf(json, "{\"frames\":%d,\"levels\":", result);
		result = pyramid_finish(flame.pyramid, json);
		putc('}', json);
	}
	*is_cut = flame.is_cut;
	pyramid_free(flame.pyramid);
	key_set_clear(&flame.frames);
	return result;
}
