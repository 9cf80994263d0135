/* earshot effects: lists the kinds of effect and their parameters, from their descriptors. */
#include "base/options.h"
#include "base/report.h"
#include "cli/commands.h"
#include "dsp/effect.h"
#include "patch/preset/preset.h"

#include <stdio.h>
#include <string.h>

enum { NUMBER_SIZE = 32 };

static const struct usage usage = {
	.name = "earshot effects",
	.synopsis = "[KIND]...",
	.about = "List the kinds of effect, with each parameter's range and default.",
};

static const struct effect_kind *kind_operand(const struct options *options, int index)
{
	struct problem problem;
	const struct effect_kind *kind = preset_find_kind(text_of(options->operands[index]), &problem);

	if (!kind)
		options_refuse(options, "%s", problem.text);
	return kind;
}

/* As a person would write it in a preset: 0.00005, not 5e-05. */
static const char *plain_number(char text[NUMBER_SIZE], float value)
{
	snprintf(text, NUMBER_SIZE, "%g", (double)value);
	if (strstr(text, "e-")) {
		snprintf(text, NUMBER_SIZE, "%.9f", (double)value);
		for (char *last = text + strlen(text) - 1; *last == '0'; last--)
			*last = '\0';
	}
	return text;
}

static void print_kind(const struct effect_kind *kind, bool is_first)
{
	printf("%s%s: %s\n", is_first ? "" : "\n", kind->name, kind->description);
	for (size_t i = 0; i < kind->n_params; i++) {
		const struct effect_param *param = &kind->params[i];
		char low[NUMBER_SIZE];
		char high[NUMBER_SIZE];
		char initial[NUMBER_SIZE];
		char range[3 * NUMBER_SIZE];

		snprintf(range, sizeof(range), "%s to %s %s", plain_number(low, param->min),
		         plain_number(high, param->max), param->unit);
		printf("  %-10s = %-7s  %-18s  %s\n", param->name, plain_number(initial, param->initial),
		       range, param->description);
	}
}

int effects_main(int argc, char **argv)
{
	struct options options;

	options_init(&options, &usage, argc, argv);
	options_next(&options);
	/* Refuse before printing anything. */
	for (int i = 0; i < options.n_operands; i++)
		kind_operand(&options, i);
	for (int i = 0; i < options.n_operands; i++)
		print_kind(kind_operand(&options, i), i == 0);
	for (size_t i = 0; !options.n_operands && effect_kinds[i]; i++)
		print_kind(effect_kinds[i], i == 0);
	return EXIT_DONE;
}
