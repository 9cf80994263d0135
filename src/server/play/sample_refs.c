#include "server/play/sample_refs.h"

void sample_refs_take(struct sample_refs *refs, unsigned effect, const struct sample *sample)
{
	if (refs->playing[effect])
		refs->leaving[refs->n_leaving++] = (struct leaving_sample){ refs->playing[effect], effect };
	refs->playing[effect] = sample;
}

void sample_refs_retire(struct sample_refs *refs, const struct engine *engine)
{
	size_t n_kept = 0;

	for (size_t i = 0; i < refs->n_leaving; i++) {
		const struct leaving_sample leaving = refs->leaving[i];
		/* If its effect still plays it, a later reference covers that. */
		const bool is_needed = leaving.sample != refs->playing[leaving.effect] &&
		                       engine_sounds_sample(engine, leaving.effect, leaving.sample);

		if (is_needed || !ring_write(&refs->returned, &leaving))
			refs->leaving[n_kept++] = leaving;
	}
	refs->n_leaving = n_kept;
}
