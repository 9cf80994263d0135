/* The earshot command: hands over to a subcommand. */
#include "base/options.h"
#include "base/report.h"
#include "cli/commands.h"
#include "config.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef HAVE_SERVER
#define FIRST_TRY "demo"
#define BUILD_NOTE ""
#else
#define FIRST_TRY "doctor"
#define BUILD_NOTE "; this earshot was built without the server"
#endif

static const struct command {
	const char *name;
	int (*main)(int argc, char **argv);
	const char *about;
} commands[] = {
	{ "run", run_main, "hear a command or a live process, here or on another host" },
#ifdef HAVE_SERVER
	{ "demo", demo_main, "play a narrated half minute of a real workload" },
	{ "audition", audition_main, "hear one effect at every rate and quality" },
	{ "what", what_main, "say what happened, and why" },
	{ "render", render_main, "turn a file of events into a WAV" },
	{ "replay", replay_main, "send a file of events to a running server" },
	{ "report", report_main, "write a page that plays and shows a recording" },
	{ "diff", diff_main, "say what changed between two recordings" },
	{ "export", export_main, "print a recording as CSV, or its stacks as a profile" },
	{ "serve", serve_main, "receive events, and play them through JACK or PipeWire" },
	{ "ctl", ctl_main, "question or change a running server" },
	{ "top", top_main, "show what a server is playing, and what stood out" },
	{ "layout", layout_main, "write a TouchOSC layout" },
	{ "effects", effects_main, "list the kinds of effect, and their parameters" },
#endif
	{ "doctor", doctor_main, "check audio, ports and privileges" },
	{ NULL, NULL, NULL },
};

static const char *list_commands(char *list, size_t size)
{
	size_t used = (size_t)snprintf(list, size, "Commands, each with its own --help:\n");

	for (const struct command *command = commands; command->name && used < size; command++)
		used += (size_t)snprintf(list + used, size - used, "  %-10s%s\n", command->name,
		                         command->about);
	return list;
}

int main(int argc, char **argv)
{
	char list[2048];
	const struct usage usage = {
		.name = "earshot",
		.synopsis = "COMMAND [ARGUMENT]...",
		.about = "Hear what running software is doing.",
		.epilogue = list_commands(list, sizeof(list)),
		.stops_at_operand = true,
	};
	struct options options;

	options_init(&options, &usage, argc, argv);
	options_next(&options);
#ifdef HAVE_SERVER
	/* A session manager starts its clients without arguments. */
	if (!options.n_operands && getenv("NSM_URL"))
		return report_flush_output(serve_main(1, argv));
#endif
	if (!options.n_operands)
		options_refuse(&options, "a command is needed, such as \"earshot %s\"", FIRST_TRY);
	for (const struct command *command = commands; command->name; command++)
		if (!strcmp(command->name, options.operands[0]))
			return report_flush_output(command->main(options.n_operands, options.operands));
	options_refuse(&options, "unknown command \"%s\"" BUILD_NOTE, options.operands[0]);
}
