#include "cli/ctl/what_print.h"

#include "base/report.h"
#include "cli/client/what.h"
#include "insight/blind_spots.h"

static void print_field(const char *key, const struct kept_text *value)
{
	printf(", \"%s\": ", key);
	text_write_json(kept_text(value), stdout);
}

static void print_json(const struct what *what)
{
	putchar('[');
	for (const struct what_row *row = what->row; row < what->row + what->length; row++) {
		printf("%s{\"ago\": %.2f", row == what->row ? "" : ", ", row->ago_s);
		print_field("type", &row->type);
		print_field("source", &row->source);
		print_field("effect", &row->effect);
		printf(", \"change\": \"%s\", \"before\": %.6g, \"after\": %.6g", change_name(row->change),
		       row->before, row->after);
		print_field("note", &row->note);
		if (row->n_peers > 0)
			printf(", \"peers\": %.0f", row->n_peers);
		putchar('}');
	}
	puts("]");
}

static void print_row(const struct what_row *row, const char *lead, const char *verb, const char *figures)
{
	char shown[4][TEXT_ESCAPED_SIZE(WIRE_TEXT_MAX)];

	printf("%s%s%s: %s  (%s, on %s)\n", lead,
	       text_escape(kept_text(&row->type), shown[0], sizeof(shown[0])), verb, figures,
	       text_escape(kept_text(&row->source), shown[1], sizeof(shown[1])),
	       text_escape(kept_text(&row->effect), shown[2], sizeof(shown[2])));
	if (row->note.length)
		printf("%*s%s\n", (int)strlen(lead) + 2, "",
		       text_escape(kept_text(&row->note), shown[3], sizeof(shown[3])));
}

static void print_surprises(const struct what *what)
{
	char lead[32];
	char verb[16];
	char figures[WHAT_FIGURES_SIZE];

	for (const struct what_row *row = what->row; row < what->row + what->length; row++) {
		snprintf(lead, sizeof(lead), "%4.1f s ago  ", row->ago_s);
		snprintf(verb, sizeof(verb), " %s", change_name(row->change));
		print_row(row, lead, verb, what_figures(row, figures));
	}
}

static void print_heaviest(const struct what *what)
{
	char figures[WHAT_FIGURES_SIZE];

	printf("Nothing stood out in the last 30 seconds%s\n",
	       what->length ? ". The heaviest cogs now:" : ", and nothing is playing.");
	for (const struct what_row *row = what->row; row < what->row + what->length; row++) {
		snprintf(figures, sizeof(figures), "%.*f/s, quality %.2f", row->before < 10, row->before,
		         row->after);
		print_row(row, "  ", "", figures);
	}
}

/* An older server does not know the address. */
static void print_unseen(struct osc_client *client, FILE *out)
{
	char shown[TEXT_ESCAPED_SIZE(BLIND_SPOT_TEXT_SIZE)];
	struct osc_message answer;
	struct text sentence;

	if (osc_client_ask(client, "/what/unseen", lo_message_new(), &answer, &(struct problem){ 0 }))
		return;
	for (int i = 0; osc_message_string(&answer, i, &sentence); i++)
		fprintf(out, "%s\n", text_escape(sentence, shown, sizeof(shown)));
	osc_message_release(&answer);
}

int what_print(const struct address *osc, bool as_json)
{
	struct osc_client client;
	struct problem problem;
	struct what what;
	void (*print)(const struct what *) = as_json ? print_json : print_surprises;
	int error = osc_client_open(&client, osc, &problem);

	if (!error)
		error = what_fetch(&what, &client, &problem);
	if (!error && !as_json && !what.length) {
		error = what_fetch_heaviest(&what, &client, &problem);
		print = print_heaviest;
	}
	if (!error) {
		print(&what);
		print_unseen(&client, as_json ? stderr : stdout);
	}
	osc_client_close(&client);
	return error ? report_failure("%s", problem.text) : EXIT_DONE;
}
