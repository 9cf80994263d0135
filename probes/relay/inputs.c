#include "probes/relay/inputs.h"

#include "base/random.h"

#include <stdlib.h>

struct inputs {
	uint64_t seed;
	TAILQ_HEAD(, input) retired; /* oldest first */
	struct hash_table by_id;
};

struct inputs *inputs_new(uint64_t seed)
{
	struct inputs *inputs = calloc(1, sizeof(*inputs));

	if (!inputs)
		return NULL;
	inputs->seed = seed;
	TAILQ_INIT(&inputs->retired);
	return inputs;
}

void inputs_free(struct inputs *inputs)
{
	if (!inputs)
		return;
	for (struct input *input = TAILQ_FIRST(&inputs->retired), *next; input; input = next) {
		next = TAILQ_NEXT(input, in_retired);
		free(input);
	}
	hash_table_release(&inputs->by_id);
	free(inputs);
}

static struct input *find_place(struct inputs *inputs)
{
	struct input *fresh = inputs->by_id.length < INPUTS_MAX ? malloc(sizeof(*fresh)) : NULL;

	if (fresh)
		return fresh;

	struct input *oldest = TAILQ_FIRST(&inputs->retired);

	if (oldest) {
		TAILQ_REMOVE(&inputs->retired, oldest, in_retired);
		hash_table_remove(&inputs->by_id, &oldest->link);
	}
	return oldest;
}

struct input *inputs_find(struct inputs *inputs, uint64_t id)
{
	const uint64_t hash = random_mix(id ^ inputs->seed);
	struct input *input = HASH_FIRST(&inputs->by_id, struct input, hash);

	for (; input; input = HASH_NEXT(input, struct input))
		if (input->id == id)
			return input;
	input = find_place(inputs);
	if (!input)
		return NULL;
	*input = (struct input){ .id = id };
	hash_table_add(&inputs->by_id, &input->link, hash);
	TAILQ_INSERT_TAIL(&inputs->retired, input, in_retired);
	return input;
}

void inputs_join(struct inputs *inputs, struct input *input, struct input_group *group)
{
	if (input->group == group)
		return;
	inputs_retire(inputs, input);
	if (group->length == INPUTS_OF_SOURCE_MAX)
		return;
	TAILQ_REMOVE(&inputs->retired, input, in_retired);
	LIST_INSERT_HEAD(&group->members, input, in_group);
	group->length++;
	input->group = group;
}

void inputs_retire(struct inputs *inputs, struct input *input)
{
	if (input->group) {
		LIST_REMOVE(input, in_group);
		input->group->length--;
		input->group = NULL;
	} else {
		TAILQ_REMOVE(&inputs->retired, input, in_retired);
	}
	TAILQ_INSERT_TAIL(&inputs->retired, input, in_retired);
}
