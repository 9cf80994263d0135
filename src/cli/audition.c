/* earshot audition: plays one effect through its whole range. */
#include "base/report.h"
#include "cli/commands.h"
#include "cli/session/scene_player.h"
#include "demo/scene.h"
#include "demo/sweep.h"
#include "patch/preset/mix.h"

#include <stdio.h>

enum { OUTPUT, PRESET, SECONDS, WEB };

static const struct option_spec specs[] = {
	[OUTPUT] = { "output", 'o', "OUT.wav", "write the sound to a file instead of playing it" },
	[PRESET] = { "preset", 0, "NAME|FILE", "take the effect and its settings from this preset" },
	[SECONDS] = { "seconds", 0, "S", "fit the sweeps into S seconds (default: 20)" },
	[WEB] = { "web", 0, "[ADDR]", "let a browser listen (default: port 7442)" },
};

static const struct usage usage = {
	.name = "earshot audition",
	.synopsis = "[OPTION]... EFFECT",
	.about = "Hear an effect at every rate, then at every quality. Needs no audio set-up.",
	.options = specs,
	.n_options = COUNT_OF(specs),
};

enum { RULE_SIZE = sizeof(SWEEP_TYPE "= plain=yes") + EFFECT_NAME_MAX };

/* Writes the rule that gives the sweep to the effect, and says what that is. Returns an exit status. */
static int introduce(const struct preset_options *mix, const char *name, char rule[RULE_SIZE])
{
	struct problem problem;
	struct preset *preset;

	if (preset_options_load(mix, &preset, &problem))
		return report_failure("%s", problem.text);

	const int index = preset_find_effect(preset, text_of(name), &problem);

	if (index < 0) {
		report("%s", problem.text);
	} else {
		const struct preset_effect *effect = &preset->effect[index];

		snprintf(rule, RULE_SIZE, SWEEP_TYPE "=%s plain=yes", effect->name);
		printf("%s: %s\n", effect->name, effect->kind->description);
		fflush(stdout);
		if (!mix_is_open(preset, (unsigned)index))
			report("the preset silences %s, by a mute or by another effect's solo", effect->name);
	}
	preset_free(preset);
	return index < 0 ? EXIT_USAGE : EXIT_DONE;
}

int audition_main(int argc, char **argv)
{
	struct session session = { 0 };
	struct preset_options *mix = &session.wanted.mix;
	struct options options;
	const char *seconds = NULL;
	char rule[RULE_SIZE];

	options_init(&options, &usage, argc, argv);
	for (int index; (index = options_next(&options)) != OPTIONS_END;) {
		if (index == SECONDS) {
			options_number(&options, SCENE_SECONDS_MIN, SCENE_SECONDS_MAX);
			seconds = options.value;
		} else if (index == WEB) {
			session_take_option(&session, &options, SESSION_WEB);
		} else {
			session_take_option(&session, &options,
			                    index == OUTPUT ? SESSION_OUTPUT : SESSION_PRESET);
		}
	}
	options_limit_operands(&options, 1);
	if (!options.n_operands)
		options_refuse(&options, "an effect is needed, such as \"earshot audition geiger\"");

	const int status = introduce(mix, options.operands[0], rule);

	if (status)
		return status;
	/* A rule means a server of our own, so one that is running keeps its mix. */
	mix->map[mix->n_maps++] = rule;
	return scene_player_play(&session, SWEEP_PROGRAM, seconds);
}
