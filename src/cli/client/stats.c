#include "cli/client/stats.h"

#include "fleet/cogs.h"

#include <errno.h>
#include <stdlib.h>

enum { PAGE_HEAD = 2, ROW_LENGTH = 5 };

static int misunderstood(struct problem *problem)
{
	return problem_set(problem, -EBADMSG, "what answers there is not an earshot server");
}

static int fetch_totals(struct osc_client *client, struct stats *stats, struct problem *problem)
{
	struct osc_message answer;
	int error = osc_client_ask(client, "/stats", lo_message_new(), &answer, problem);

	if (error)
		return error;
	/* An older server stops after xruns. */
	for (int i = 0; !error && i < N_COUNTERS; i++)
		if (!osc_message_count(&answer, i, &stats->counters.of[i]) && i <= COUNT_XRUNS)
			error = misunderstood(problem);
	stats->has_delay = osc_message_count(&answer, N_COUNTERS, &stats->delay_ms);
	osc_message_release(&answer);
	return error;
}

int stats_fetch_counters(struct osc_client *client, struct counters *counters, struct problem *problem)
{
	struct stats stats = { 0 };
	const int error = fetch_totals(client, &stats, problem);

	if (!error)
		*counters = stats.counters;
	return error;
}

static int read_row(const struct osc_message *page, int at, struct stats_cog *cog, struct problem *problem)
{
	if (!osc_message_string(page, at, &cog->type) || !osc_message_string(page, at + 1, &cog->source) ||
	    !osc_message_string(page, at + 2, &cog->effect) ||
	    !osc_message_count(page, at + 3, &cog->count) || !osc_message_number(page, at + 4, &cog->rate))
		return misunderstood(problem);
	cog->names = malloc(cog->type.length + cog->source.length + cog->effect.length + 1);
	if (!cog->names)
		return problem_set(problem, -ENOMEM, "out of memory");
	cog->type = osc_restore_name(cog->type, cog->names);
	cog->source = osc_restore_name(cog->source, cog->names + cog->type.length);
	cog->effect = osc_restore_name(cog->effect, cog->names + cog->type.length + cog->source.length);
	return 0;
}

static int read_page(const struct osc_message *page, struct stats *stats, bool *has_more,
                     struct problem *problem)
{
	double total;

	if (!osc_message_number(page, 1, &total) || total > COGS_MAX)
		return misunderstood(problem);

	const size_t n_rows = (size_t)(page->n_arguments - PAGE_HEAD) / ROW_LENGTH;
	struct stats_cog *grown = reallocarray(stats->cog, stats->n_cogs + n_rows + 1, sizeof(*grown));

	if (!grown)
		return problem_set(problem, -ENOMEM, "out of memory");
	stats->cog = grown;
	for (int i = 0; i < (int)n_rows; i++) {
		const int error =
			read_row(page, PAGE_HEAD + i * ROW_LENGTH, &stats->cog[stats->n_cogs], problem);

		if (error)
			return error;
		stats->n_cogs++;
	}
	*has_more = n_rows && (double)stats->n_cogs < total;
	return 0;
}

static int fetch_page(struct osc_client *client, struct stats *stats, bool *has_more, struct problem *problem)
{
	lo_message question = lo_message_new();
	struct osc_message page;

	if (question)
		lo_message_add_int32(question, (int32_t)stats->n_cogs);

	int error = osc_client_ask(client, "/stats/cogs", question, &page, problem);

	if (error)
		return error;
	error = read_page(&page, stats, has_more, problem);
	osc_message_release(&page);
	return error;
}

int stats_fetch(struct stats *stats, const struct address *osc, struct problem *problem)
{
	struct osc_client client;
	int error = osc_client_open(&client, osc, problem);

	*stats = (struct stats){ 0 };
	if (!error)
		error = fetch_totals(&client, stats, problem);
	for (bool has_more = true; !error && has_more;)
		error = fetch_page(&client, stats, &has_more, problem);
	osc_client_close(&client);
	if (error)
		stats_free(stats);
	return error;
}

void stats_free(struct stats *stats)
{
	for (size_t i = 0; i < stats->n_cogs; i++)
		free(stats->cog[i].names);
	free(stats->cog);
	*stats = (struct stats){ 0 };
}

static int by_count(const void *a, const void *b)
{
	const uint64_t first = ((const struct stats_cog *)a)->count;
	const uint64_t second = ((const struct stats_cog *)b)->count;

	return (first < second) - (first > second);
}

void stats_sort(struct stats *stats)
{
	if (stats->n_cogs)
		qsort(stats->cog, stats->n_cogs, sizeof(*stats->cog), by_count);
}
