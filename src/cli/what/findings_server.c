#include "cli/what/findings_server.h"

static int fetch(struct findings *findings, void *client, int64_t span_ns, struct problem *problem)
{
	struct server_changes changes;
	const int error = changes_fetch(&changes, client, span_ns, problem);

	*findings = (struct findings){
		.n_changes = changes.length,
		.changes = changes.change,
		.effects = changes.effect,
		.blind_spots = changes.blind_spots,
		.to_ns = changes.now_ns,
		.has_time_of_day = true,
		.time_of_day_ns = changes.time_of_day_ns,
		.server = changes.server,
	};
	return error;
}

int findings_fetch(struct findings *findings, struct osc_client *client, int64_t span_ns,
                   struct problem *problem)
{
	return findings_look_back(findings, fetch, client, span_ns, problem);
}
