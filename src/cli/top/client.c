#include "cli/top/client.h"

#include "insight/insight.h"

#include "cli/client/stats.h"
#include "osc/what_reply.h"

#include <errno.h>

size_t top_find(const struct top_view *view, const struct kept_text *type, const struct kept_text *source)
{
	size_t at = 0;

	while (at < view->n_cogs && !(text_equal(kept_text(&view->cog[at].type), kept_text(type)) &&
	                              text_equal(kept_text(&view->cog[at].source), kept_text(source))))
		at++;
	return at;
}

static bool read_cog(const struct osc_message *page, int at, bool has_usual, struct top_cog *cog)
{
	double state = 0;

	cog->usual = (struct usual){ 0 };

	const bool is_whole = changes_read_name(page, at + TOP_TYPE, &cog->type) &&
	                      changes_read_name(page, at + TOP_SOURCE, &cog->source) &&
	                      changes_read_name(page, at + TOP_EFFECT, &cog->effect) &&
	                      osc_message_number(page, at + TOP_RATE, &cog->rate) &&
	                      osc_message_number(page, at + TOP_QUALITY, &cog->usual.figures.value) &&
	                      osc_message_number(page, at + TOP_LEVEL, &cog->level) &&
	                      osc_message_number(page, at + TOP_STATE, &state) &&
	                      changes_read_name(page, at + TOP_HISTORY, &cog->history) &&
	                      (!has_usual || what_read_usual(page, at + TOP_ROW_LENGTH, &cog->usual));

	cog->state = (int)CLAMP(state, 0, UINT16_MAX);
	return is_whole;
}

/* Returns how many rows it held. A cog that has changed rank between two pages is kept once. */
static size_t read_page(const struct osc_message *page, bool has_usual, struct top_view *view)
{
	const int row_length = TOP_ROW_LENGTH + has_usual * USUAL_LENGTH;
	size_t n_rows = 0;
	double total;

	if (!osc_message_number(page, TOP_TOTAL, &total) || !osc_message_number(page, TOP_LOAD, &view->load))
		return 0;
	view->n_matching = (size_t)CLAMP(total, 0, INSIGHT_SERIES_MAX);
	for (int at = TOP_HEAD_LENGTH; view->n_cogs < TOP_COGS_MAX; at += row_length, n_rows++) {
		struct top_cog *cog = &view->cog[view->n_cogs];

		if (!read_cog(page, at, has_usual, cog))
			break;
		view->n_cogs += top_find(view, &cog->type, &cog->source) == view->n_cogs;
	}
	return n_rows;
}

static int fetch_cogs(struct top_view *view, struct osc_client *client, const char *filter, size_t n_wanted,
                      bool has_usual, struct problem *problem)
{
	size_t first = 0;
	size_t n_rows;

	view->n_cogs = view->n_matching = 0;
	do {
		lo_message question = lo_message_new();
		struct osc_message page;

		if (question) {
			lo_message_add_int32(question, (int32_t)first);
			lo_message_add_string(question, filter);
		}

		const int error =
			osc_client_ask(client, has_usual ? "/top/usual" : "/top", question, &page, problem);

		if (error)
			return error;
		n_rows = read_page(&page, has_usual, view);
		first += n_rows;
		osc_message_release(&page);
	} while (n_rows && first < MIN(n_wanted, view->n_matching));
	return 0;
}

static int fetch_effects(struct top_view *view, struct osc_client *client, struct problem *problem)
{
	lo_message question = lo_message_new();
	struct osc_message answer;
	struct text address;

	if (question)
		lo_message_add_string(question, "/effect/*/db");

	const int error = osc_client_ask(client, "/get", question, &answer, problem);

	view->n_effects = 0;
	for (int i = 0; !error && i < EFFECTS_MAX && osc_message_string(&answer, 2 * i, &address); i++)
		view->n_effects +=
			sscanf(address.bytes, "/effect/%42[^/]", view->effect[view->n_effects]) == 1;
	_Static_assert(EFFECT_NAME_MAX == 42, "the width in that format");
	strcpy(view->effect[view->n_effects++], "none");
	if (!error)
		osc_message_release(&answer);
	/* It refuses if it has no effect at all. */
	return error == -EPERM ? 0 : error;
}

/* An insertion sort, since those of one moment must stay in order of weight. */
static void put_latest_first(struct what *what)
{
	for (size_t i = 1; i < what->length; i++) {
		const struct what_row row = what->row[i];
		size_t at = i;

		for (; at && what->row[at - 1].change.at_ns < row.change.at_ns; at--)
			what->row[at] = what->row[at - 1];
		what->row[at] = row;
	}
}

int top_fetch(struct top_view *view, struct osc_client *client, const char *filter, size_t n_wanted,
              struct problem *problem)
{
	int error = stats_fetch_counters(client, &view->counters, problem);

	if (!error)
		error = fetch_cogs(view, client, filter, n_wanted, true, problem);
	/* An older server knows nothing of units. */
	if (error == -EPERM)
		error = fetch_cogs(view, client, filter, n_wanted, false, problem);
	if (!error)
		error = fetch_effects(view, client, problem);
	if (!error)
		error = what_fetch(&view->what, client, problem);
	put_latest_first(&view->what);
	return error;
}
