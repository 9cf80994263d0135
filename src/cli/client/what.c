#include "cli/client/what.h"

#include <errno.h>
#include <math.h>

enum { SURPRISE_LENGTH = 8, HEAVY_LENGTH = 6 };

bool what_read_name(const struct osc_message *answer, int at, struct kept_text *name)
{
	char restored[2 * WIRE_TEXT_MAX];
	struct text sent;

	if (!osc_message_string(answer, at, &sent))
		return false;
	sent = text_shorten(osc_restore_name(text_shorten(sent, sizeof(restored)), restored), WIRE_TEXT_MAX);
	kept_text_set(name, sent);
	return true;
}

static bool read_cog(const struct osc_message *answer, int at, struct what_row *row)
{
	return what_read_name(answer, at, &row->type) && what_read_name(answer, at + 1, &row->source) &&
	       what_read_name(answer, at + 2, &row->effect);
}

static bool read_figures(const struct osc_message *answer, int at, struct what_row *row)
{
	return osc_message_number(answer, at, &row->before) &&
	       osc_message_number(answer, at + 1, &row->after) && what_read_name(answer, at + 2, &row->note);
}

static bool read_change(const struct osc_message *answer, int at, struct what_row *row)
{
	struct text change;

	if (!osc_message_string(answer, at + 4, &change))
		return false;
	for (row->change = 0; row->change < N_CHANGES; row->change++)
		if (text_equal(change, text_of(change_name(row->change))))
			return osc_message_number(answer, at, &row->ago_s) && read_cog(answer, at + 1, row) &&
			       read_figures(answer, at + 5, row);
	return false;
}

static bool read_surprise(const struct osc_message *answer, int index, struct what_row *row)
{
	row->n_peers = 0;
	return read_change(answer, index * SURPRISE_LENGTH, row);
}

static bool read_surprise_and_peers(const struct osc_message *answer, int index, struct what_row *row)
{
	const int at = index * (SURPRISE_LENGTH + 1);

	return read_change(answer, at, row) &&
	       osc_message_number(answer, at + SURPRISE_LENGTH, &row->n_peers);
}

static bool read_heavy(const struct osc_message *answer, int index, struct what_row *row)
{
	return read_cog(answer, index * HEAVY_LENGTH, row) &&
	       read_figures(answer, index * HEAVY_LENGTH + 3, row);
}

static int fetch(struct what *what, struct osc_client *client, const char *address,
                 bool (*read_row)(const struct osc_message *, int, struct what_row *),
                 struct problem *problem)
{
	struct osc_message answer;
	const int error = osc_client_ask(client, address, lo_message_new(), &answer, problem);

	what->length = 0;
	if (error)
		return error;
	/* A row that a later server has and this cannot read is left out. */
	for (int i = 0; i < SURPRISES_MAX; i++)
		what->length += read_row(&answer, i, &what->row[what->length]);
	osc_message_release(&answer);
	return 0;
}

int what_fetch(struct what *what, struct osc_client *client, struct problem *problem)
{
	const int error = fetch(what, client, "/what/peers", read_surprise_and_peers, problem);

	/* An older server knows nothing of peers. */
	return error == -EPERM ? fetch(what, client, "/what", read_surprise, problem) : error;
}

int what_fetch_heaviest(struct what *what, struct osc_client *client, struct problem *problem)
{
	return fetch(what, client, "/what/heaviest", read_heavy, problem);
}

static int digits_for(double rate)
{
	return rate < 1000 || rate >= 1e7 ? 3 : 7;
}

char *what_figures(const struct what_row *row, char out[WHAT_FIGURES_SIZE])
{
	const double before = row->before < 1000 ? row->before : round(row->before);
	const double after = row->after < 1000 ? row->after : round(row->after);

	if (row->n_peers > 0 && row->change <= SLOWER)
		snprintf(out, WHAT_FIGURES_SIZE, "%.*g/s against %.*g/s in %.0f peers", digits_for(after),
		         after, digits_for(before), before, row->n_peers);
	else if (row->n_peers > 0)
		snprintf(out, WHAT_FIGURES_SIZE, "quality %.2f against %.2f in %.0f peers", row->after,
		         row->before, row->n_peers);
	else if (row->change <= SLOWER)
		snprintf(out, WHAT_FIGURES_SIZE, "%.*g/s -> %.*g/s", digits_for(before), before,
		         digits_for(after), after);
	else
		snprintf(out, WHAT_FIGURES_SIZE, "quality %.2f -> %.2f", row->before, row->after);
	return out;
}
