#include "cli/export/selection.h"

#include "wire/stack_pack.h"

#define UNKNOWN "[unknown]"

static unsigned parse_state(struct text name)
{
	for (enum thread_state state = 0; state < N_THREAD_STATES; state++)
		if (text_equal(name, text_of(thread_state_name(state))))
			return 1U << state;
	if (text_equal(name, text_of("waiting")))
		return STATES_WAITING;
	return text_equal(name, text_of("all")) ? STATES_ALL : 0;
}

unsigned selection_parse_states(const char *list)
{
	unsigned states = 0;

	for (const char *at = list, *end; at; at = *end ? end + 1 : NULL) {
		end = strchrnul(at, ',');

		const unsigned more = parse_state(text_trim((struct text){ at, (size_t)(end - at) }));

		if (!more)
			return 0;
		states |= more;
	}
	return states;
}

static struct text name_wait(char out[SELECTION_NAME_MAX], const struct stack_sample *sample)
{
	size_t length = (size_t)snprintf(out, SELECTION_NAME_MAX, "[%s%s", thread_state_name(sample->state),
	                                 sample->peer.length ? " " : "");

	length += text_copy(out + length, sample->peer).length;
	out[length] = ']';
	return (struct text){ out, length + 1 };
}

static void name_frames(struct selection *selection, struct stack_sample *sample)
{
	struct stack_frame *frames = selection->frames;

	memcpy(frames, sample->frames, sample->n_frames * sizeof(*frames));
	if (sample->state != THREAD_BUSY)
		frames[sample->n_frames++] =
			(struct stack_frame){ .function = name_wait(selection->wait, sample),
			                      .file = text_of("") };
	if (!sample->n_frames)
		frames[sample->n_frames++] = (struct stack_frame){ .file = text_of("") };
	for (size_t i = 0; i < sample->n_frames; i++)
		if (!frames[i].function.length)
			frames[i].function = text_of(UNKNOWN);
	if (!sample->program.length)
		sample->program = text_of(UNKNOWN);
	sample->frames = frames;
}

int selection_next(struct selection *selection, struct stack_sample *sample, struct problem *problem)
{
	const struct excerpt_range *range = selection->range;
	int result;

	while ((result = score_next_stack(selection->score, sample, problem)) > 0 &&
	       sample->start_ns < range->to_ns) {
		if (!(selection->states & 1U << sample->state) ||
		    !stack_sample_clip(sample, range->from_ns, range->to_ns) || !sample->weight_ns)
			continue;
		sample->start_ns -= range->from_ns;
		name_frames(selection, sample);
		selection->n_given++;
		return 1;
	}
	return result < 0 ? result : 0;
}
