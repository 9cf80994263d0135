#include "cli/session/exit_stats.h"

#include "base/clock.h"
#include "base/report.h"
#include "cli/ctl/keep.h"
#include "cli/what/findings_server.h"
#include "cli/what/incident_text.h"
#include "insight/profile/profile_text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define SETTLE_STEP_NS (25 * NS_PER_MS)
#define SETTLE_MAX_NS (250 * NS_PER_MS)
#define MEMORY_NS (NS_PER_S * 60 * 60)
/* A briefer run has too few samples to judge by. */
#define PROFILE_MIN_S 0.1

enum { TYPES_SHOWN = 12, INCIDENTS_SHOWN = 3 };

struct account {
	struct profiles *profiles; /* or NULL */
	int64_t time_of_day_ns;    /* at their time 0 */
};

bool exit_stats_begin(struct exit_stats *exit_stats, const char *osc)
{
	struct problem problem;

	exit_stats->began_ns = clock_now_ns();
	exit_stats->has_begun = !address_parse(&exit_stats->osc, osc, OSC_PORT, &problem) &&
	                        !stats_fetch(&exit_stats->before, &exit_stats->osc, &problem);
	return exit_stats->has_begun;
}

/* The last datagrams may still be in the server's socket. One that hears others too never settles. */
static int fetch_settled(struct stats *stats, const struct address *osc, struct problem *problem)
{
	const int64_t until_ns = clock_now_ns() + SETTLE_MAX_NS;
	int error = stats_fetch(stats, osc, problem);

	while (!error && clock_now_ns() < until_ns) {
		const uint64_t received = stats->counters.of[COUNT_RECEIVED];

		stats_free(stats);
		clock_sleep_until(clock_now_ns() + SETTLE_STEP_NS);
		error = stats_fetch(stats, osc, problem);
		if (stats->counters.of[COUNT_RECEIVED] == received)
			break;
	}
	return error;
}

/* A count starts again when its cog is recycled, or the server restarted. */
static uint64_t growth(uint64_t before, uint64_t after)
{
	return after >= before ? after - before : after;
}

static void subtract(struct stats *after, const struct stats *before)
{
	for (int i = 0; i < N_COUNTERS; i++)
		after->counters.of[i] = growth(before->counters.of[i], after->counters.of[i]);
	for (size_t i = 0; i < MIN(before->n_cogs, after->n_cogs); i++) {
		const struct stats_cog *old = &before->cog[i];
		struct stats_cog *cog = &after->cog[i];

		if (text_equal(cog->type, old->type) && text_equal(cog->source, old->source))
			cog->count = growth(old->count, cog->count);
	}
}

static int by_type_and_effect(const void *a, const void *b)
{
	const struct stats_cog *first = a;
	const struct stats_cog *second = b;
	const int order = text_compare(&first->type, &second->type);

	return order ? order : text_compare(&first->effect, &second->effect);
}

/* Cogs that differ only in their source leave their counts with the first of them. */
static void merge_sources(struct stats *stats)
{
	if (!stats->n_cogs)
		return;
	qsort(stats->cog, stats->n_cogs, sizeof(*stats->cog), by_type_and_effect);
	for (struct stats_cog *cog = stats->cog + stats->n_cogs - 1; cog > stats->cog; cog--) {
		if (!by_type_and_effect(cog - 1, cog)) {
			cog[-1].count = saturating_add(cog[-1].count, cog->count);
			cog->count = 0;
		}
	}
}

static void print_types(const struct stats *stats)
{
	char type[TEXT_ESCAPED_SIZE(WIRE_TEXT_MAX)];
	char effect[sizeof(type)];
	size_t n_heard = 0;

	while (n_heard < stats->n_cogs && stats->cog[n_heard].count)
		n_heard++;
	if (!n_heard)
		report("the server heard no events");
	for (size_t i = 0; i < MIN(n_heard, TYPES_SHOWN); i++)
		report("%10" PRIu64 "  %-16s %s", stats->cog[i].count,
		       text_escape(stats->cog[i].type, type, sizeof(type)),
		       text_escape(stats->cog[i].effect, effect, sizeof(effect)));
	if (n_heard > TYPES_SHOWN)
		report("%10s  and %zu more", "", n_heard - TYPES_SHOWN);
}

static void print_losses(const struct counters *counters)
{
	if (counters->of[COUNT_DROPPED])
		report("events dropped, for coming too late or finding no room: %" PRIu64,
		       counters->of[COUNT_DROPPED]);
	if (counters->of[COUNT_LOST])
		report("datagrams lost on the way: %" PRIu64, counters->of[COUNT_LOST]);
	if (counters->of[COUNT_OVERRUNS])
		report("datagrams that the server had no time to read: %" PRIu64,
		       counters->of[COUNT_OVERRUNS]);
}

/* An older server remembers no stacks, and one on another host may refuse to share them. */
static struct account fetch_account(const struct exit_stats *exit_stats)
{
	struct account account = { 0 };
	struct problem problem;
	struct score *score;

	if (!exit_stats->sources.length)
		return account;

	int error = keep_open(&score, &exit_stats->osc, MIN(clock_now_ns() - exit_stats->began_ns, MEMORY_NS),
	                      &problem);

	if (!error) {
		account.time_of_day_ns = score_outline(score)->time_of_day_ns;
		error = profiling_read(&account.profiles, score, 0, INT64_MAX, &exit_stats->sources,
		                       &problem);
		score_close(score);
	}
	if (error)
		report("cannot say where the time went: %s", problem.text);
	return account;
}

/* Returns whether there was anything to print. */
static bool print_account(const struct account *account)
{
	const struct profiles *profiles = account->profiles;

	if (!profiles || !profiles->length || phase_seconds(&profiles->profile->whole) < PROFILE_MIN_S)
		return false;
	for (size_t i = 0; i < profiles->length; i++) {
		fprintf(stderr, "%s: ", program_invocation_short_name);
		profile_print(&profiles->profile[i], -profiles->profile[i].whole.from_ns, stderr);
	}
	profiles_print_unseen(profiles, stderr);
	return true;
}

/* Whether it tells of this run something that the account has not. */
static bool is_news(const struct incident *incident, const struct exit_stats *exit_stats,
                    const struct account *account, int64_t shift_ns)
{
	bool is_ours = !exit_stats->is_shared || !exit_stats->sources.length;

	for (size_t i = 0; i < incident->n_causes; i++)
		is_ours |= source_set_has(&exit_stats->sources, kept_text(&incident->causes[i].source));
	return is_ours && !incident->is_routine &&
	       !(account->profiles &&
	         profiles_explain(account->profiles, incident->causes, incident->n_causes, shift_ns));
}

static void print_worst(const struct findings *findings, struct incidents *incidents,
                        const struct exit_stats *exit_stats, const struct account *account)
{
	const int64_t shift_ns = account->time_of_day_ns - findings->time_of_day_ns;
	size_t length = 0;

	for (size_t i = 0; i < incidents->length; i++)
		if (is_news(&incidents->incident[i], exit_stats, account, shift_ns))
			incidents->incident[length++] = incidents->incident[i];
	if (length > INCIDENTS_SHOWN)
		report("%zu incidents, of which these are the most serious:", length);
	else if (length)
		report("%zu incident%s:", length, length > 1 ? "s" : "");
	incidents_print(findings, incidents->incident, MIN(length, INCIDENTS_SHOWN), stderr);
}

/* An older server has none to tell of. */
static void print_incidents(const struct exit_stats *exit_stats, const struct account *account)
{
	struct findings findings = { 0 };
	struct incidents incidents;
	struct osc_client client;
	struct problem ignored;

	if (!osc_client_open(&client, &exit_stats->osc, &ignored) &&
	    !findings_fetch(&findings, &client, clock_now_ns() - exit_stats->began_ns, &ignored) &&
	    !findings_group(&findings, &incidents, &ignored)) {
		print_worst(&findings, &incidents, exit_stats, account);
		incidents_free(&incidents);
	}
	findings_free(&findings);
	osc_client_close(&client);
}

void exit_stats_end(struct exit_stats *exit_stats)
{
	struct problem problem;
	struct stats heard;

	if (!exit_stats->has_begun)
		return;
	if (fetch_settled(&heard, &exit_stats->osc, &problem)) {
		report("the server has stopped answering, so there is no summary");
	} else {
		const struct account account = fetch_account(exit_stats);

		subtract(&heard, &exit_stats->before);
		merge_sources(&heard);
		stats_sort(&heard);
		if (!print_account(&account))
			print_types(&heard);
		print_losses(&heard.counters);
		print_incidents(exit_stats, &account);
		profiles_free(account.profiles);
		stats_free(&heard);
	}
	exit_stats_free(exit_stats);
}

void exit_stats_free(struct exit_stats *exit_stats)
{
	stats_free(&exit_stats->before);
	exit_stats->has_begun = false;
}
