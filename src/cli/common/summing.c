#include "cli/common/summing.h"

#include "base/glob.h"
#include "base/macros.h"
#include "base/seed.h"

#include <errno.h>

struct reading {
	struct summary *summary;
	const struct preset *preset;
	struct cog_patterns only;
	struct problem *problem;
};

static bool is_wanted(struct cog_patterns only, const struct events *events)
{
	for (size_t i = 0; i < only.length; i++) {
		const char *pattern = only.pattern[i];
		const size_t at = strcspn(pattern, "@");

		if (glob_match((struct text){ pattern, at }, events->type) &&
		    (!pattern[at] || glob_match(text_of(pattern + at + 1), events->source)))
			return true;
	}
	return !only.length;
}

static int add_events(void *context, const struct events *events)
{
	const struct reading *reading = context;
	struct events labelled = *events;

	preset_give_unit(reading->preset, &labelled);
	if (is_wanted(reading->only, events) && summary_add(reading->summary, &labelled))
		return problem_set(reading->problem, -ENOMEM, "out of memory");
	return 0;
}

int summing_read(struct summary *summary, struct score *score, const struct preset *preset,
                 const struct excerpt_range *range, struct cog_patterns only, struct problem *problem)
{
	const struct score_outline *outline = score_outline(score);
	/* At the input's own times, so that rates are the true ones. */
	const struct excerpt_range part = { range->from_ns, range->to_ns, .speed = 1, .lead_ns = 0 };
	const int64_t first_ns = MAX(outline->first_ns, part.from_ns);
	const int64_t last_ns = MAX(MIN(outline->last_ns, part.to_ns), first_ns);
	struct gap gaps[SCORE_GAPS_MAX];

	for (size_t i = 0; i < outline->n_gaps; i++)
		gaps[i] = (struct gap){ outline->gap[i].from_ns - part.from_ns,
			                outline->gap[i].to_ns - part.from_ns };
	summary_init(summary, first_ns - part.from_ns, last_ns - part.from_ns, gaps, outline->n_gaps,
	             seed_new());

	const int error = excerpt_play(score, &part, add_events,
	                               &(struct reading){ summary, preset, only, problem }, problem);

	summary_finish(summary);
	return error ? error : score_rewind(score, problem);
}
