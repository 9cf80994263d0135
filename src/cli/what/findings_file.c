#include "cli/what/findings_file.h"

#include "cli/common/analysis.h"
#include "patch/file/preset_file.h"
#include "patch/preset/preset_map.h"

#include <errno.h>
#include <stdlib.h>

_Static_assert(EFFECT_NAME_MAX + 1 <= EFFECT_NAME_SIZE, "any effect's name must fit");

static int by_onset(const void *a, const void *b)
{
	const struct change *first = a, *second = b;

	return (first->at_ns > second->at_ns) - (first->at_ns < second->at_ns);
}

/* By the mix that was in force as each change began, if there are mixes. */
static void name_effects(struct findings *findings, const struct preset *chosen, struct mix_spool *mixes,
                         const struct preset_options *options)
{
	struct preset *preset = NULL, *recorded;
	struct problem ignored;
	struct mix_start start;
	struct text text;

	qsort(findings->changes, findings->n_changes, sizeof(struct change), by_onset);
	for (size_t i = 0; i < findings->n_changes; i++) {
		const struct change *change = &findings->changes[i];

		if (mixes && mix_spool_take(mixes, change->at_ns, &start, &text) &&
		    !preset_parse(&recorded, text, "the recorded mix", &ignored)) {
			preset_free(preset);
			preset = recorded;
			for (size_t map = 0; map < options->n_maps; map++)
				preset_map_option(preset, options->map[map], &ignored);
			chosen = preset;
		}

		const struct mapping mapping =
			preset_mapping(chosen, kept_text(&change->type), kept_text(&change->source));

		snprintf(findings->effects[i].text, sizeof(struct effect_name), "%s",
		         preset_effect_name(chosen, mapping.effect));
	}
	preset_free(preset);
}

int findings_read(struct findings *findings, struct score *score, const struct excerpt_range *range,
                  const struct preset_options *options, struct problem *problem)
{
	const struct score_outline *outline = score_outline(score);
	struct analysis analysis;
	struct preset *preset;

	*findings = (struct findings){
		.from_ns = range->from_ns,
		.to_ns = MIN(range->to_ns, outline->last_ns),
		.has_time_of_day = outline->has_time_of_day,
		.time_of_day_ns = outline->time_of_day_ns,
		.clock = &outline->clock,
	};

	int error = preset_options_load(options, &preset, problem);

	if (!error)
		error = analysis_read(&analysis, score, preset, findings->to_ns, NULL, NULL, problem);
	if (error)
		goto out;
	findings->n_changes = analysis.n_changes;
	findings->changes = analysis.changes;
	findings->blind_spots = analysis.blind_spots;
	findings->effects = calloc(analysis.n_changes + 1, sizeof(struct effect_name));
	if (findings->effects)
		name_effects(findings, preset, options->name ? NULL : score_mixes(score), options);
	else
		error = problem_set(problem, -ENOMEM, "no memory to look for incidents");
out:
	preset_free(preset);
	return error;
}
