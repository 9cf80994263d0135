#include "cli/what/findings_server.h"

#include "base/clock.h"

/* Changes that are further apart than this are not of one incident. */
#define MARGIN_NS (30 * NS_PER_S)

enum { WIDENINGS_MAX = 3 };

static int fetch(struct findings *findings, struct osc_client *client, int64_t span_ns,
                 struct problem *problem)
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

/* Of what goes on from since_ns. What recurs may have begun at any time, and has no cause that has ended. */
static int64_t earliest_onset(const struct findings *findings, int64_t since_ns)
{
	int64_t earliest_ns = since_ns;

	for (const struct change *at = findings->changes; at < findings->changes + findings->n_changes; at++)
		if (at->repeats == 1 && at->end_ns >= since_ns)
			earliest_ns = MIN(earliest_ns, at->earliest_ns);
	return earliest_ns;
}

/* An incident that reaches into the span may have a cause that was over long before it. */
int findings_fetch(struct findings *findings, struct osc_client *client, int64_t span_ns,
                   struct problem *problem)
{
	int64_t back_ns = span_ns + 2 * MARGIN_NS;
	int error = fetch(findings, client, back_ns, problem);

	for (int i = 0; !error && i < WIDENINGS_MAX && back_ns < findings->to_ns; i++) {
		const int64_t onset_ns = earliest_onset(findings, findings->to_ns - back_ns + MARGIN_NS);

		if (onset_ns >= findings->to_ns - back_ns + MARGIN_NS)
			break;
		back_ns = findings->to_ns - onset_ns + 2 * MARGIN_NS;
		findings_free(findings);
		error = fetch(findings, client, back_ns, problem);
	}
	findings->from_ns = MAX(findings->to_ns - span_ns, 0);
	return error;
}
