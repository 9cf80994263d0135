#include "cli/what/findings.h"

#include <stdlib.h>

void findings_free(struct findings *findings)
{
	free(findings->changes);
	free(findings->effects);
	*findings = (struct findings){ 0 };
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
