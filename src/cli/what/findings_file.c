#include "cli/what/findings_file.h"

#include "cli/common/analysis.h"
#include "patch/file/preset_file.h"

#include <errno.h>
#include <stdlib.h>

_Static_assert(EFFECT_NAME_MAX + 1 <= EFFECT_NAME_SIZE, "any effect's name must fit");

static int by_onset(const void *a, const void *b)
{
	const struct change *first = a, *second = b;

	return (first->at_ns > second->at_ns) - (first->at_ns < second->at_ns);
}

/* By the mix that was in force as each change began. A file without one would be played by the default. */
static void name_effects(struct findings *findings, struct mix_spool *mixes)
{
	struct preset *preset = NULL, *recorded;
	struct problem ignored;
	struct mix_start start;
	struct text text;

	qsort(findings->changes, findings->n_changes, sizeof(struct change), by_onset);
	if (!mixes || !mixes->has_next)
		preset_load(&preset, NULL, &ignored);
	for (size_t i = 0; i < findings->n_changes; i++) {
		const struct change *change = &findings->changes[i];

		if (mixes && mix_spool_take(mixes, change->at_ns, &start, &text) &&
		    !preset_parse(&recorded, text, "the recorded mix", &ignored)) {
			preset_free(preset);
			preset = recorded;
		}
		if (!preset)
			continue;

		const struct mapping mapping =
			preset_mapping(preset, kept_text(&change->type), kept_text(&change->source));

		snprintf(findings->effects[i].text, sizeof(struct effect_name), "%s",
		         preset_effect_name(preset, mapping.effect));
	}
	preset_free(preset);
}

int findings_read(struct findings *findings, struct score *score, const struct excerpt_range *range,
                  struct problem *problem)
{
	const struct score_outline *outline = score_outline(score);
	struct analysis analysis;

	*findings = (struct findings){
		.from_ns = range->from_ns,
		.to_ns = MIN(range->to_ns, outline->last_ns),
		.has_time_of_day = outline->has_time_of_day,
		.time_of_day_ns = outline->time_of_day_ns,
		.clock = &outline->clock,
	};

	const int error = analysis_read(&analysis, score, findings->to_ns, NULL, NULL, problem);

	if (error)
		return error;
	findings->n_changes = analysis.n_changes;
	findings->changes = analysis.changes;
	findings->blind_spots = analysis.blind_spots;
	findings->effects = calloc(analysis.n_changes + 1, sizeof(struct effect_name));
	if (!findings->effects)
		return problem_set(problem, -ENOMEM, "no memory to look for incidents");
	name_effects(findings, score_mixes(score));
	return 0;
}
