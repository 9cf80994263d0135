/* The calls that allocate or free, kept out of the code that the process callback links. */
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
