/* earshot ctl */
#include "base/report.h"
#include "cli/commands.h"
#include "cli/ctl/controls_print.h"
#include "cli/ctl/keep.h"
#include "cli/ctl/lists_print.h"
#include "cli/ctl/request.h"
#include "cli/ctl/stats_print.h"
#include "cli/ctl/what_print.h"
#include "net/address_option.h"
#include "score/memory/memory.h"

enum { OSC, JSON, SINCE, FORCE, EXACT };
enum { NEGATIVE_NUMBERS_MAX = 4, NUMBER_SIZE = 32 };

static const struct option_spec specs[] = {
	[OSC] = { "osc", 0, "ADDR", "the server's OSC address (default: loopback, port 7441)" },
	[JSON] = { "json", 0, NULL, "print the answer as JSON" },
	[SINCE] = { "since", 0, "AGO", "keep only that much, such as 90s or 10m" },
	[FORCE] = { "force", 0, NULL, "let keep replace a file" },
	[EXACT] = { "exact", 0, NULL, "let load remove the effects and routes that the preset lacks" },
};

static const struct usage usage = {
	.name = "earshot ctl",
	.synopsis = "[OPTION]... VERB [ARGUMENT]...",
	.about = "Question or change a running server.",
	.options = specs,
	.n_options = COUNT_OF(specs),
	.epilogue = "Verbs:\n"
		    "  stats                               the counters, and every cog\n"
		    "  what                                what stood out in the last 30 seconds\n"
		    "  keep FILE                           save the last hour as a recording\n"
		    "  get [ADDRESS]                       the controls that match, or all\n"
		    "  map PATTERN EFFECT [KEY=VALUE]...   add a rule\n"
		    "  unmap PATTERN                       remove one\n"
		    "  gain|db|pan EFFECT|master VALUE     move a fader\n"
		    "  mute|solo EFFECT|master [on|off]    throw a switch\n"
		    "  root NOTE, scale NAME|SEMITONE...   change the key\n"
		    "  master CONTROL VALUE                set any control of the master,\n"
		    "  room CONTROL VALUE                  of the room,\n"
		    "  effect EFFECT CONTROL VALUE         of an effect,\n"
		    "  cog N CONTROL [VALUE]               or of a strip\n"
		    "  time CONTROL VALUE                  set sync, tempo, beats, on-bar or fade\n"
		    "  set ADDRESS [VALUE]                 send to any address or pattern\n"
		    "  add NAME KIND [FILE]                add an effect and its ports\n"
		    "  remove EFFECT                       remove one\n"
		    "  route EFFECT|master PORT [RIGHT]    connect it, or room, midi_out or midi_in\n"
		    "  unroute EFFECT|master               take its route away\n"
		    "  routes, rules                       list them\n"
		    "  load NAME, save NAME                a preset\n"
		    "  learn ADDRESS                       bind a control to the next MIDI knob or key\n"
		    "  bind MESSAGE ADDRESS                or to one such as 'cc 7 channel 2'\n"
		    "  forget ADDRESS|MESSAGE|all          undo that\n"
		    "  bindings                            list them\n"
		    "  subscribe PORT                      send feedback to that port of this host\n"
		    "\nA VALUE is a fader's place from 0 to 1, or has its unit: 440Hz, 0.7s, -6dB, 30%.\n",
};

static const struct {
	const char *verb;
	int (*print)(const struct address *osc, bool as_json);
} questions[] = {
	{ "stats", stats_print }, { "what", what_print },         { "routes", routes_print },
	{ "rules", rules_print }, { "bindings", bindings_print },
};

static int converse(const struct address *osc, const struct options *options, bool as_json, bool is_exact)
{
	const bool is_get = !strcmp(options->operands[0], "get");
	struct ctl_request request = { 0 };
	struct osc_client client;
	struct problem problem;

	if (is_get)
		options_limit_operands(options, 2);
	else
		ctl_request_parse(&request, options);
	if (is_exact)
		snprintf(request.address, sizeof(request.address), "/preset/exact");

	int error = osc_client_open(&client, osc, &problem);

	if (!error)
		error = is_get ? controls_print(&client, options->operands[1], false, as_json, &problem)
		               : osc_client_order(&client, request.address, request.message, &problem);
	else if (request.message)
		lo_message_free(request.message);
	if (!error && *client.warning.text)
		report("%s", client.warning.text);
	if (!error && !strcmp(options->operands[0], "learn"))
		report("now move a knob or press a key on midi_in, within a minute");
	/* The order stands even if this fails: a trigger has no value, and an older server no units. */
	if (!error && request.may_set_controls)
		controls_print(&client, request.address, true, as_json, &problem);
	osc_client_close(&client);
	return error ? report_failure("%s", problem.text) : EXIT_DONE;
}

static int keep_memory(const struct address *osc, const struct options *options, struct keep_request keep,
                       bool as_json)
{
	options_limit_operands(options, 2);
	keep.path = options->operands[1];
	if (!keep.path || !*keep.path || !strcmp(keep.path, "-"))
		options_refuse(options, "keep needs a file to write, such as night.ear");
	if (keep.length_ns > MEMORY_SPAN_NS)
		options_refuse(options, "--since: a server remembers one hour");
	keep.length_ns = keep.length_ns ? keep.length_ns : MEMORY_SPAN_NS;
	keep.as_json = as_json;
	return keep_save(osc, &keep);
}

/* Puts a space before each, or getopt would take -6 for an option. */
static void shield_negative_numbers(char **argv, char shielded[NEGATIVE_NUMBERS_MAX][NUMBER_SIZE])
{
	for (int n = 0; *argv && n < NEGATIVE_NUMBERS_MAX; argv++)
		if (**argv == '-' && (*argv)[1] && strchr("0123456789.,", (*argv)[1]) &&
		    snprintf(shielded[n], NUMBER_SIZE, " %s", *argv) < NUMBER_SIZE)
			*argv = shielded[n++];
}

int ctl_main(int argc, char **argv)
{
	static char shielded[NEGATIVE_NUMBERS_MAX][NUMBER_SIZE];
	struct address osc = { .port = OSC_PORT };
	struct keep_request keep = { 0 };
	struct options options;
	bool as_json = false;
	bool is_exact = false;

	shield_negative_numbers(argv, shielded);
	options_init(&options, &usage, argc, argv);
	for (int option; (option = options_next(&options)) != OPTIONS_END;) {
		if (option == OSC)
			osc = options_address(&options, OSC_PORT);
		if (option == SINCE)
			keep.length_ns = options_duration_ns(&options);
		keep.may_replace |= option == FORCE;
		is_exact |= option == EXACT;
		as_json |= option == JSON;
	}
	if (!options.n_operands)
		options_refuse(&options, "a verb is needed, such as \"stats\"");
	if (is_exact && strcmp(options.operands[0], "load") != 0)
		options_refuse(&options, "--exact goes only with \"load\"");
	if (!strcmp(options.operands[0], "keep"))
		return keep_memory(&osc, &options, keep, as_json);
	if (keep.length_ns || keep.may_replace)
		options_refuse(&options, "--since and --force go only with \"keep\"");
	for (size_t i = 0; i < COUNT_OF(questions); i++) {
		if (!strcmp(options.operands[0], questions[i].verb)) {
			options_limit_operands(&options, 1);
			return questions[i].print(&osc, as_json);
		}
	}
	return converse(&osc, &options, as_json, is_exact);
}
