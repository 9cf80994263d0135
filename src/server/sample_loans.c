#include "server/sample_loans.h"

#include "patch/sample.h"

int sample_loans_init(struct sample_loans *loans)
{
	return ring_init(&loans->returned, sizeof(struct leaving_sample),
	                 (SAMPLE_LOANS_MAX + 1) * sizeof(struct leaving_sample));
}

void sample_loans_destroy(struct sample_loans *loans)
{
	sample_loans_recall(loans);
	ring_destroy(&loans->returned);
}

bool sample_loans_lend(struct sample_loans *loans, const struct sample *sample)
{
	if (sample && loans->n_lent == SAMPLE_LOANS_MAX)
		return false;
	loans->n_lent += sample_hold(sample) != NULL;
	return true;
}

void sample_loans_end(struct sample_loans *loans, const struct sample *sample)
{
	loans->n_lent -= sample != NULL;
	sample_release(sample);
}

void sample_loans_collect(struct sample_loans *loans)
{
	struct leaving_sample returned;

	while (ring_read(&loans->returned, &returned))
		sample_loans_end(loans, returned.sample);
}

void sample_loans_recall(struct sample_loans *loans)
{
	for (unsigned effect = 0; effect < EFFECTS_MAX; effect++)
		sample_loans_take(loans, effect, NULL);
	while (loans->n_leaving)
		sample_loans_end(loans, loans->leaving[--loans->n_leaving].sample);
	sample_loans_collect(loans);
}

void sample_loans_take(struct sample_loans *loans, unsigned effect, const struct sample *sample)
{
	if (loans->playing[effect])
		loans->leaving[loans->n_leaving++] =
			(struct leaving_sample){ loans->playing[effect], effect };
	loans->playing[effect] = sample;
}

void sample_loans_hand_back(struct sample_loans *loans, const struct engine *engine)
{
	size_t n_kept = 0;

	for (size_t i = 0; i < loans->n_leaving; i++) {
		const struct leaving_sample leaving = loans->leaving[i];
		/* If its effect still plays it, a later loan covers that. */
		const bool is_needed = leaving.sample != loans->playing[leaving.effect] &&
		                       engine_sounds_sample(engine, leaving.effect, leaving.sample);

		if (is_needed || !ring_write(&loans->returned, &leaving))
			loans->leaving[n_kept++] = leaving;
	}
	loans->n_leaving = n_kept;
}
