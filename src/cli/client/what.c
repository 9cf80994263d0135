#include "cli/client/what.h"

#include "osc/what_reply.h"

#include <errno.h>

enum { SURPRISE_LENGTH = 8, HEAVY_LENGTH = 6 };

/* What an older server tells of a change: no unit, no detail and no end. */
static bool read_short_row(const struct osc_message *answer, int at, bool has_peers, struct what_row *row)
{
	struct change *change = &row->change;
	struct text effect;
	double ago_s, n_peers = 0;

	*change = (struct change){ .repeats = 1, .end_ns = 1 };
	if (!osc_message_number(answer, at, &ago_s) || !changes_read_name(answer, at + 1, &change->type) ||
	    !changes_read_name(answer, at + 2, &change->source) ||
	    !osc_message_string(answer, at + 3, &effect) ||
	    !changes_read_kind(answer, at + 4, &change->kind) ||
	    !osc_message_number(answer, at + 5, &change->before.value) ||
	    !osc_message_number(answer, at + 6, &change->after.value) ||
	    !changes_read_name(answer, at + 7, &change->note) ||
	    (has_peers && !osc_message_number(answer, at + SURPRISE_LENGTH, &n_peers)))
		return false;
	change->at_ns = -(int64_t)(CLAMP(ago_s, 0, 1e6) * NS_PER_S);
	change->n_peers = (uint32_t)CLAMP(n_peers, 0, INT32_MAX);
	snprintf(row->effect.text, sizeof(row->effect.text), "%s", effect.bytes);
	return true;
}

int what_fetch(struct what *what, struct osc_client *client, struct problem *problem)
{
	/* Each older server knows fewer of them. */
	enum { WHOLE, WITH_PEERS, SHORT, N_FORMS };
	static const char *const addresses[N_FORMS] = { "/what/surprises", "/what/peers", "/what" };
	struct osc_message answer;
	int form = WHOLE;
	int error;

	what->length = 0;
	while ((error = osc_client_ask(client, addresses[form], lo_message_new(), &answer, problem)) ==
	               -EPERM &&
	       form < SHORT)
		form++;
	if (error)
		return error;

	const bool has_peers = form == WITH_PEERS;

	/* A row that a later server has and this cannot read is left out. */
	for (int i = 0; i < SURPRISES_MAX; i++) {
		struct what_row *row = &what->row[what->length];

		what->length += form == WHOLE ? changes_read_row(&answer, i, &row->change, &row->effect)
		                              : read_short_row(&answer, i * (SURPRISE_LENGTH + has_peers),
		                                               has_peers, row);
	}
	osc_message_release(&answer);
	return 0;
}

bool what_read_usual(const struct osc_message *answer, int at, struct usual *usual)
{
	return changes_read_unit(answer, at + USUAL_UNIT, &usual->unit) &&
	       osc_message_number(answer, at + USUAL_MEDIAN, &usual->figures.value) &&
	       osc_message_number(answer, at + USUAL_P99, &usual->figures.p99);
}

static bool read_heavy(const struct osc_message *answer, int at, bool has_usual, struct heavy_cog *cog)
{
	cog->usual = (struct usual){ 0 };
	return changes_read_name(answer, at, &cog->type) && changes_read_name(answer, at + 1, &cog->source) &&
	       changes_read_name(answer, at + 2, &cog->effect) &&
	       osc_message_number(answer, at + 3, &cog->rate) &&
	       osc_message_number(answer, at + 4, &cog->usual.figures.value) &&
	       changes_read_name(answer, at + 5, &cog->note) &&
	       (!has_usual || what_read_usual(answer, at + HEAVY_LENGTH, &cog->usual));
}

int what_fetch_heaviest(struct heaviest *heaviest, struct osc_client *client, struct problem *problem)
{
	struct osc_message answer;
	int error = osc_client_ask(client, "/what/heaviest/usual", lo_message_new(), &answer, problem);
	const bool has_usual = error != -EPERM;

	if (!has_usual)
		error = osc_client_ask(client, "/what/heaviest", lo_message_new(), &answer, problem);
	heaviest->length = 0;
	if (error)
		return error;
	for (int i = 0; i < SURPRISES_MAX; i++)
		heaviest->length += read_heavy(&answer, i * (HEAVY_LENGTH + has_usual * USUAL_LENGTH),
		                               has_usual, &heaviest->cog[heaviest->length]);
	osc_message_release(&answer);
	return 0;
}
