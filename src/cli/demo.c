/* earshot demo: plays a scene, which is a program under demo/. */
#include "base/report.h"
#include "cli/commands.h"
#include "cli/session/scene_player.h"
#include "demo/scene.h"

#include <stdio.h>
#include <string.h>

/* The first is the default. */
static const struct {
	const char *name, *about;
} scenes[] = {
	{ "pipeline", "three threads pass messages and write files, from a trickle to a rush" },
	{ "healthy", "a small service with nothing wrong" },
	{ "stall", "the service stops while a backup holds its lock" },
	{ "leak", "the service starts to keep memory that it should free" },
	{ "retry-storm", "the service's disk fills, and its customers retry without end" },
	{ "contention", "the service's workers fight over one lock" },
};

enum { LIST = N_SESSION_OPTIONS, SECONDS, N_OPTIONS };

static const struct option_spec specs[N_OPTIONS] = {
	SESSION_OPTION_SPECS,
	[LIST] = { "list", 0, NULL, "list the scenes" },
	[SECONDS] = { "seconds", 0, "S", "fit the scene into S seconds" },
};

static const struct usage usage = {
	.name = "earshot demo",
	.synopsis = "[OPTION]... [SCENE]",
	.about = "Hear a real workload, and read what it is doing. Needs no audio set-up.",
	.options = specs,
	.n_options = N_OPTIONS,
};

static int list_scenes(void)
{
	for (size_t i = 0; i < COUNT_OF(scenes); i++)
		printf("%-12s %s\n", scenes[i].name, scenes[i].about);
	return EXIT_DONE;
}

static const char *choose_scene(const struct options *options)
{
	struct problem known = { "" };

	options_limit_operands(options, 1);
	for (size_t i = 0; i < COUNT_OF(scenes); i++)
		if (!options->n_operands || !strcasecmp(options->operands[0], scenes[i].name))
			return scenes[i].name;
	for (size_t i = COUNT_OF(scenes); i--;)
		problem_prefix(&known, 0, "%s%s", i ? ", " : "", scenes[i].name);
	options_refuse(options, "unknown scene \"%s\"; the scenes are: %s", options->operands[0], known.text);
}

int demo_main(int argc, char **argv)
{
	struct session session = { 0 };
	struct options options;
	const char *seconds = NULL;

	options_init(&options, &usage, argc, argv);
	for (int index; (index = options_next(&options)) != OPTIONS_END;) {
		if (index == LIST)
			return list_scenes();
		if (index == SECONDS) {
			options_number(&options, SCENE_SECONDS_MIN, SCENE_SECONDS_MAX);
			seconds = options.value;
		} else {
			session_take_option(&session, &options, index);
		}
	}
	return scene_player_play(&session, choose_scene(&options), seconds);
}
