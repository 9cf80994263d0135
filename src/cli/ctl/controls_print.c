#include "cli/ctl/controls_print.h"

#include "base/report.h"
#include "cli/commands.h"

static void print_string(struct text string, bool as_json)
{
	char escaped[TEXT_ESCAPED_SIZE(1024)];

	if (as_json)
		text_write_json(string, stdout);
	else
		fputs(text_escape(string, escaped, sizeof(escaped)), stdout);
}

static void print_pairs(const struct osc_message *answer, const char *joiner, bool as_json)
{
	struct text string;
	double number = 0;

	fputs(as_json ? "{" : "", stdout);
	for (int i = 0; i + 1 < answer->n_arguments && osc_message_string(answer, i, &string); i += 2) {
		fputs(as_json && i ? ", " : "", stdout);
		print_string(string, as_json);
		fputs(as_json ? ": " : joiner, stdout);
		if (osc_message_string(answer, i + 1, &string))
			print_string(string, as_json);
		else
			printf("%.6g", osc_message_number(answer, i + 1, &number) ? number : 0);
		fputs(as_json ? "" : "\n", stdout);
	}
	fputs(as_json ? "}\n" : "", stdout);
}

int controls_print(struct osc_client *client, const char *pattern, bool in_units, bool as_json,
                   struct problem *problem)
{
	lo_message question = lo_message_new();
	struct osc_message answer;

	if (question && pattern)
		lo_message_add_string(question, pattern);

	const int error = osc_client_ask(client, in_units ? "/get/text" : "/get", question, &answer, problem);

	if (!error) {
		print_pairs(&answer, " ", as_json);
		osc_message_release(&answer);
	}
	return error;
}

int bindings_print(const struct address *osc, bool as_json)
{
	struct osc_client client;
	struct osc_message answer;
	struct problem problem;
	int error = osc_client_open(&client, osc, &problem);

	if (!error)
		error = osc_client_ask(&client, "/midi/bindings", lo_message_new(), &answer, &problem);
	if (!error) {
		print_pairs(&answer, " = ", as_json);
		osc_message_release(&answer);
	}
	osc_client_close(&client);
	return error ? report_failure("%s", problem.text) : EXIT_DONE;
}
