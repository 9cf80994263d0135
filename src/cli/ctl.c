/* earshot ctl */
#include "base/options.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/stats_print.h"

enum { OSC, JSON };

static const struct option_spec specs[] = {
	[OSC] = { "osc", 0, "ADDR", "the server's OSC address (default: loopback, port 7441)" },
	[JSON] = { "json", 0, NULL, "print stats as one JSON object" },
};

static const struct usage usage = {
	.name = "earshot ctl",
	.synopsis = "[OPTION]... VERB [ARGUMENT]...",
	.summary = "Question or change a running server.",
	.options = specs,
	.n_options = COUNT_OF(specs),
	.epilogue = "Verbs:\n"
		    "  stats                 the counters, and every cog\n"
		    "  map PATTERN EFFECT    add a rule\n"
		    "  unmap PATTERN         remove one\n",
};

static int print_stats(const struct address *osc, bool as_json)
{
	struct problem problem;
	struct stats stats;

	if (stats_fetch(&stats, osc, &problem))
		return report_failure("%s", problem.text);
	if (as_json) {
		stats_print_json(&stats);
	} else {
		stats_sort(&stats);
		stats_print_text(&stats);
	}
	stats_free(&stats);
	return EXIT_DONE;
}

static int give_order(const struct address *osc, const char *address, char **strings)
{
	struct osc_client client;
	struct problem problem;

	if (osc_client_open(&client, osc, &problem))
		return report_failure("%s", problem.text);

	lo_message order = lo_message_new();

	for (; order && *strings; strings++)
		lo_message_add_string(order, *strings);

	const int error = osc_client_order(&client, address, order, &problem);

	osc_client_close(&client);
	return error ? report_failure("%s", problem.text) : EXIT_DONE;
}

static bool is_verb(const struct options *options, const char *verb, int n_arguments, const char *arguments)
{
	if (strcmp(options->operands[0], verb) != 0)
		return false;
	if (options->n_operands != 1 + n_arguments)
		options_refuse(options, "%s takes %s", verb, arguments);
	return true;
}

int ctl_main(int argc, char **argv)
{
	struct address osc = { .port = OSC_PORT };
	struct options options;
	bool as_json = false;

	options_init(&options, &usage, argc, argv);
	for (int option; (option = options_next(&options)) != OPTIONS_END;) {
		if (option == OSC)
			osc = options_address(&options, OSC_PORT);
		as_json |= option == JSON;
	}
	if (!options.n_operands)
		options_refuse(&options, "a verb is needed, such as \"stats\"");
	if (is_verb(&options, "stats", 0, "no argument"))
		return print_stats(&osc, as_json);
	if (is_verb(&options, "map", 2, "a pattern and an effect"))
		return give_order(&osc, "/map", options.operands + 1);
	if (is_verb(&options, "unmap", 1, "a pattern"))
		return give_order(&osc, "/unmap", options.operands + 1);
	options_refuse(&options, "unknown verb \"%s\"", options.operands[0]);
}
