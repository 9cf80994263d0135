/* The samples that the callback plays. It may free nothing, so the control thread holds a sample for each
 * control that carries one, and lets go when the callback hands it back. */
#pragma once

#include "engine/engine.h"
#include "server/play/ring.h"

/* Every effect's own, one that is fading out, and one on its way. */
enum { SAMPLE_REFS_MAX = 3 * EFFECTS_MAX };

struct sample_refs {
	struct ring returned; /* written by the callback */
	size_t n_held;        /* written by the control thread */

	/* Written by the callback, or by the control thread while there is none. */
	const struct sample *playing[EFFECTS_MAX];
	size_t n_leaving;
	struct leaving_sample {
		const struct sample *sample;
		unsigned effect;
	} leaving[SAMPLE_REFS_MAX];
};

/* The memory starts as zeros. Returns 0 or -ENOMEM. */
int sample_refs_init(struct sample_refs *refs);
void sample_refs_destroy(struct sample_refs *refs);

/* [control] Takes a reference, or returns false if too many are held; and drops one. Both take NULL. */
bool sample_refs_acquire(struct sample_refs *refs, const struct sample *sample);
void sample_refs_release(struct sample_refs *refs, const struct sample *sample);

/* [control] Drops the references that have been handed back. */
void sample_refs_collect(struct sample_refs *refs);

/* [control] Drops all that the callback holds. The engine must not run again as it is. */
void sample_refs_release_all(struct sample_refs *refs);

/* [process] Takes over the reference that came with an effect's new setting. */
void sample_refs_take(struct sample_refs *refs, unsigned effect, const struct sample *sample);

/* [process] Hands back those that have been replaced and have faded out. */
void sample_refs_retire(struct sample_refs *refs, const struct engine *engine);
