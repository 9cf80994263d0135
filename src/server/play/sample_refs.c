#include "server/play/sample_refs.h"

#include "patch/sample/sample.h"

int sample_refs_init(struct sample_refs *refs)
{
	return ring_init(&refs->returned, sizeof(struct leaving_sample),
	                 (SAMPLE_REFS_MAX + 1) * sizeof(struct leaving_sample));
}

void sample_refs_destroy(struct sample_refs *refs)
{
	sample_refs_release_all(refs);
	ring_destroy(&refs->returned);
}

bool sample_refs_acquire(struct sample_refs *refs, const struct sample *sample)
{
	if (sample && refs->n_held == SAMPLE_REFS_MAX)
		return false;
	refs->n_held += sample_hold(sample) != NULL;
	return true;
}

void sample_refs_release(struct sample_refs *refs, const struct sample *sample)
{
	refs->n_held -= sample != NULL;
	sample_release(sample);
}

void sample_refs_collect(struct sample_refs *refs)
{
	struct leaving_sample returned;

	while (ring_read(&refs->returned, &returned))
		sample_refs_release(refs, returned.sample);
}

void sample_refs_release_all(struct sample_refs *refs)
{
	for (unsigned effect = 0; effect < EFFECTS_MAX; effect++)
		sample_refs_take(refs, effect, NULL);
	while (refs->n_leaving)
		sample_refs_release(refs, refs->leaving[--refs->n_leaving].sample);
	sample_refs_collect(refs);
}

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
