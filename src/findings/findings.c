#include "findings/findings.h"

#include "base/clock.h"

#include <stdlib.h>

/* Changes that are further apart than this are not of one incident. */
#define MARGIN_NS (30 * NS_PER_S)

enum { WIDENINGS_MAX = 3 };

void findings_free(struct findings *findings)
{
	free(findings->changes);
	free(findings->effects);
	*findings = (struct findings){ 0 };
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
int findings_look_back(struct findings *findings, findings_source *fetch, void *context, int64_t span_ns,
                       struct problem *problem)
{
	int64_t back_ns = span_ns + 2 * MARGIN_NS;
	int error = fetch(findings, context, back_ns, problem);

	for (int i = 0; !error && i < WIDENINGS_MAX && back_ns < findings->to_ns; i++) {
		const int64_t onset_ns = earliest_onset(findings, findings->to_ns - back_ns + MARGIN_NS);

		if (onset_ns >= findings->to_ns - back_ns + MARGIN_NS)
			break;
		back_ns = findings->to_ns - onset_ns + 2 * MARGIN_NS;
		findings_free(findings);
		error = fetch(findings, context, back_ns, problem);
	}
	findings->from_ns = MAX(findings->to_ns - span_ns, 0);
	return error;
}

int findings_group(const struct findings *findings, struct incidents *incidents, struct problem *problem)
{
	const int error = incidents_find(incidents, findings->changes, findings->n_changes, findings->from_ns,
	                                 findings->to_ns);

	return error ? problem_set(problem, error, "no memory to look for incidents") : 0;
}

const char *findings_effect(const struct findings *findings, const struct change *change)
{
	for (size_t i = 0; findings->effects && i < findings->n_changes; i++)
		if (findings->changes[i].id == change->id)
			return findings->effects[i].text;
	return "";
}
