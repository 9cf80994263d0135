#include "cli/ctl/what_print.h"

#include "base/report.h"
#include "cli/client/what.h"
#include "cli/what/incident_text.h"

static void print_field(const char *key, struct text value)
{
	printf(", \"%s\": ", key);
	text_write_json(value, stdout);
}

static void print_json(const struct what *what)
{
	putchar('[');
	for (const struct what_row *row = what->row; row < what->row + what->length; row++) {
		const struct change *change = &row->change;

		printf("%s{\"ago\": %.2f", row == what->row ? "" : ", ", what_seconds_ago(row));
		print_field("type", kept_text(&change->type));
		print_field("source", kept_text(&change->source));
		print_field("effect", text_of(row->effect.text));
		printf(", \"change\": \"%s\", \"before\": %.6g, \"after\": %.6g", change_name(change->kind),
		       change_figure(change, &change->before), change_figure(change, &change->after));
		print_field("note", kept_text(change->note.length ? &change->note : &change->detail));
		if (change->n_peers)
			printf(", \"peers\": %u", (unsigned)change->n_peers);
		putchar('}');
	}
	puts("]");
}

static void print_surprises(const struct what *what)
{
	char lead[32];

	for (const struct what_row *row = what->row; row < what->row + what->length; row++) {
		snprintf(lead, sizeof(lead), "%4.1f s ago  ", what_seconds_ago(row));
		incident_print_change(&row->change, lead, row->effect.text, stdout);
	}
}

static void print_heavy(const struct heavy_cog *cog)
{
	char shown[TEXT_ESCAPED_SIZE(WIRE_TEXT_MAX)], figure[FIGURE_TEXT_SIZE];
	const struct usual *usual = &cog->usual;

	printf("  %s: %s", text_escape(kept_text(&cog->type), shown, sizeof(shown)),
	       figure_text_of_rate(cog->rate, figure));
	printf(", %s%s", usual->figures.p99 > 0 ? "median " : "",
	       figure_text_of_quality(usual->figures.value, usual->unit, figure));
	if (usual->figures.p99 > 0)
		printf(", 99th percentile %s",
		       figure_text_of_quality(usual->figures.p99, usual->unit, figure));
	printf("  (%s", text_escape(kept_text(&cog->source), shown, sizeof(shown)));
	printf(", on %s)\n", text_escape(kept_text(&cog->effect), shown, sizeof(shown)));
	if (cog->note.length)
		printf("    %s\n", text_escape(kept_text(&cog->note), shown, sizeof(shown)));
}

static int print_heaviest(struct osc_client *client, struct problem *problem)
{
	struct heaviest heaviest;
	const int error = what_fetch_heaviest(&heaviest, client, problem);

	if (error)
		return error;
	printf("Nothing stood out in the last 30 seconds%s\n",
	       heaviest.length ? ". The heaviest cogs now:" : ", and nothing is playing.");
	for (size_t i = 0; i < heaviest.length; i++)
		print_heavy(&heaviest.cog[i]);
	return 0;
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
	int error = osc_client_open(&client, osc, &problem);

	if (!error)
		error = what_fetch(&what, &client, &problem);
	if (!error && as_json)
		print_json(&what);
	else if (!error && what.length)
		print_surprises(&what);
	else if (!error)
		error = print_heaviest(&client, &problem);
	if (!error)
		print_unseen(&client, as_json ? stderr : stdout);
	osc_client_close(&client);
	return error ? report_failure("%s", problem.text) : EXIT_DONE;
}
