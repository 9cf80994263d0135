/* The samples that the callback plays. It may free nothing, so the control thread holds a sample for each
 * control that carries one, and lets go when the callback hands it back. */
#pragma once

#include "engine/engine.h"
#include "server/ring.h"

/* Every effect's own, one that is fading out, and one on its way. */
enum { SAMPLE_LOANS_MAX = 3 * EFFECTS_MAX };

struct sample_loans {
	struct ring returned; /* written by the callback */
	size_t n_lent;        /* written by the control thread */

	/* Written by the callback, or by the control thread while there is none. */
	const struct sample *playing[EFFECTS_MAX];
	size_t n_leaving;
	struct leaving_sample {
		const struct sample *sample;
		unsigned effect;
	} leaving[SAMPLE_LOANS_MAX];
};

/* The memory starts as zeros. Returns 0 or -ENOMEM. */
int sample_loans_init(struct sample_loans *loans);
void sample_loans_destroy(struct sample_loans *loans);

/* [control] Lends a sample, or returns false if too many are out; and ends one loan. Both take NULL. */
bool sample_loans_lend(struct sample_loans *loans, const struct sample *sample);
void sample_loans_end(struct sample_loans *loans, const struct sample *sample);

/* [control] Ends the loans that have been handed back. */
void sample_loans_collect(struct sample_loans *loans);

/* [control] Ends all that the callback has taken. The engine must not run again as it is. */
void sample_loans_recall(struct sample_loans *loans);

/* [process] Takes over the loan that came with an effect's new setting. */
void sample_loans_take(struct sample_loans *loans, unsigned effect, const struct sample *sample);

/* [process] Hands back those that have been replaced and have faded out. */
void sample_loans_hand_back(struct sample_loans *loans, const struct engine *engine);
