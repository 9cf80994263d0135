/* Folded stacks: a line for each distinct stack, with its microseconds. */
#include "base/macros.h"
#include "cli/export/formats.h"
#include "cli/export/key_set.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
	NAME_SIZE = TEXT_ESCAPED_SIZE(SELECTION_NAME_MAX),
	LINE_SIZE = (1 + SELECTION_FRAMES_MAX) * NAME_SIZE,
};

/* A semicolon would start a frame, and a last word that is a number would pass for a second count. */
static char *write_name(char *at, struct text name)
{
	char shown[NAME_SIZE];

	for (const char *next = text_escape(name, shown, sizeof(shown)); *next; next++) {
		if (*next == ';')
			at = stpcpy(at, "\\x3b");
		else if (*next == ' ' && !next[1 + strspn(next + 1, "0123456789.")])
			at = stpcpy(at, "\\x20");
		else
			*at++ = *next;
	}
	return at;
}

static struct text fold(char line[LINE_SIZE], const struct stack_sample *sample)
{
	char *at = write_name(line, sample->program);

	for (size_t i = 0; i < sample->n_frames; i++) {
		*at++ = ';';
		at = write_name(at, sample->frames[i].function);
	}
	return (struct text){ line, (size_t)(at - line) };
}

static void print_and_clear(struct key_set *stacks)
{
	for (const struct key *stack = stacks->first; stack; stack = stack->next) {
		const uint64_t microseconds = saturating_add(*stack->data, 500) / 1000;

		if (microseconds)
			printf("%.*s %" PRIu64 "\n", (int)stack->text.length, stack->text.bytes,
			       microseconds);
	}
	key_set_clear(stacks);
}

int export_folded(struct selection *selection, struct problem *problem)
{
	struct key_set stacks = { .data_size = sizeof(uint64_t) };
	struct stack_sample sample;
	char line[LINE_SIZE];
	int result;

	while ((result = selection_next(selection, &sample, problem)) > 0) {
		struct key *stack = key_set_add(&stacks, fold(line, &sample), NULL);

		if (!stack) {
			result = problem_set(problem, -ENOMEM, "out of memory");
			break;
		}
		*stack->data = saturating_add(*stack->data, sample.weight_ns);
		if (key_set_is_full(&stacks))
			print_and_clear(&stacks);
	}
	print_and_clear(&stacks);
	return result;
}
