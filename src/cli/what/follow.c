#include "cli/what/follow.h"

#include "base/clock.h"
#include "base/report.h"
#include "cli/what/findings_server.h"
#include "cli/what/follower.h"
#include "cli/what/incident_text.h"
#include "findings/incident_json.h"

#include <errno.h>
#include <inttypes.h>

#define INTERVAL_NS (NS_PER_S / 2)
/* A change can be found well after it was over. */
#define OVERLAP_NS (60 * NS_PER_S)

static void print_json(void *context, enum follow_event event, uint64_t number,
                       const struct findings *findings, const struct incident *incident)
{
	static const char *const reasons[] = {
		[FOLLOW_ENDED] = "ended", [FOLLOW_ABSORBED] = "absorbed", [FOLLOW_RESTARTED] = "restarted"
	};
	FILE *out = context;

	fprintf(out, "{\"event\": \"%s\", \"id\": %" PRIu64 ", ", event == FOLLOW_OPENED ? "open" : "close",
	        number);
	if (event != FOLLOW_OPENED)
		fprintf(out, "\"reason\": \"%s\", ", reasons[event]);
	incident_write_members(findings, incident, out);
	fputs("}\n", out);
	fflush(out);
}

static void print_text(void *context, enum follow_event event, uint64_t number,
                       const struct findings *findings, const struct incident *incident)
{
	static const char *const words[] = { [FOLLOW_ENDED] = "over",
		                             [FOLLOW_ABSORBED] = "part of another incident",
		                             [FOLLOW_RESTARTED] = "lost with the server" };
	char moment[MOMENT_TEXT_SIZE], length[FIGURE_TEXT_SIZE], lead[128];
	FILE *out = context;

	(void)number;
	if (event == FOLLOW_OPENED) {
		incidents_print(findings, incident, 1, out);
	} else {
		snprintf(lead, sizeof(lead),
		         "%s  %s after %s: ", incident_moment(findings, incident->end_ns, moment),
		         words[event],
		         figure_text_of_seconds((double)(incident->end_ns - incident->start_ns) / NS_PER_S,
		                                length));

		struct change first = *incident->causes;

		first.note.length = 0;
		incident_print_change(&first, lead, "", out);
	}
	fflush(out);
}

/* Each blind spot is told once for as long as it lasts. */
static void report_unseen(const struct findings *findings, bool is_told[N_BLIND_SPOTS])
{
	char sentence[BLIND_SPOT_TEXT_SIZE];

	for (enum blind_spot spot = 0; spot < N_BLIND_SPOTS; spot++) {
		const bool is_so =
			blind_spots_describe(&findings->blind_spots, spot, findings->from_ns, sentence);

		if (is_so && !is_told[spot])
			report("%s", sentence);
		is_told[spot] = is_so;
	}
}

int follow_print(struct osc_client *client, int64_t since_ns, bool as_json, struct problem *problem)
{
	struct follower follower = { .output = as_json ? print_json : print_text, .context = stdout };
	const int64_t began_ns = clock_now_ns();
	int64_t answered_ns = 0; /* of the last look that succeeded */
	int64_t looks_from_ns = began_ns - since_ns;
	bool is_told[N_BLIND_SPOTS] = { 0 };
	bool is_away = false;
	int error = 0;

	while (!error) {
		const int64_t now_ns = clock_now_ns();
		struct findings findings;

		/* What --since asked for stays in view until it has been told. */
		if (answered_ns - began_ns > OVERLAP_NS)
			looks_from_ns = answered_ns - OVERLAP_NS;
		error = findings_fetch(&findings, client, now_ns - looks_from_ns, problem);
		if (error && answered_ns) {
			if (!is_away)
				report("%s; waiting for it", problem->text);
			is_away = true;
			error = 0;
		} else if (!error) {
			if (is_away)
				report("the server answers again");
			is_away = false;
			answered_ns = now_ns;
			report_unseen(&findings, is_told);
			error = follower_update(&follower, &findings, problem);
		}
		findings_free(&findings);
		if (!error && ferror(stdout))
			error = problem_set(problem, -EIO, "cannot write to standard output");
		if (!error)
			clock_sleep_until(clock_now_ns() + INTERVAL_NS);
	}
	follower_release(&follower);
	return error;
}
