#include "cli/ctl/stats_print.h"

#include "base/report.h"
#include "cli/client/stats.h"

#include <inttypes.h>

static void print_text(const struct stats *stats)
{
	char name[3][TEXT_ESCAPED_SIZE(WIRE_TEXT_MAX)];

	for (enum counter i = 0; i < N_COUNTERS; i++)
		printf("%-11s%" PRIu64 "\n", counter_name(i), stats->counters.of[i]);
	if (stats->has_delay)
		printf("%-11s%" PRIu64 "\n", "delay_ms", stats->delay_ms);
	if (stats->n_cogs)
		printf("\n%12s %10s  %-10s %-20s %s\n", "COUNT", "RATE/S", "EFFECT", "TYPE", "SOURCE");
	for (const struct stats_cog *cog = stats->cog; cog != stats->cog + stats->n_cogs; cog++)
		printf("%12" PRIu64 " %10.1f  %-10s %-20s %s\n", cog->count, cog->rate,
		       text_escape(cog->effect, name[0], sizeof(name[0])),
		       text_escape(cog->type, name[1], sizeof(name[1])),
		       text_escape(cog->source, name[2], sizeof(name[2])));
}

static void print_json(const struct stats *stats)
{
	for (enum counter i = 0; i < N_COUNTERS; i++)
		printf("%s\"%s\": %" PRIu64, i ? ", " : "{", counter_name(i), stats->counters.of[i]);
	if (stats->has_delay)
		printf(", \"delay_ms\": %" PRIu64, stats->delay_ms);
	fputs(", \"cogs\": [", stdout);
	for (size_t i = 0; i < stats->n_cogs; i++) {
		const struct stats_cog *cog = &stats->cog[i];

		printf("%s{\"type\": ", i ? ", " : "");
		text_write_json(cog->type, stdout);
		fputs(", \"source\": ", stdout);
		text_write_json(cog->source, stdout);
		fputs(", \"effect\": ", stdout);
		text_write_json(cog->effect, stdout);
		printf(", \"count\": %" PRIu64 ", \"rate\": %.6g}", cog->count, cog->rate);
	}
	puts("]}");
}

int stats_print(const struct address *osc, bool as_json)
{
	struct problem problem;
	struct stats stats;

	if (stats_fetch(&stats, osc, &problem))
		return report_failure("%s", problem.text);
	if (as_json) {
		print_json(&stats);
	} else {
		stats_sort(&stats);
		print_text(&stats);
	}
	stats_free(&stats);
	return EXIT_DONE;
}
