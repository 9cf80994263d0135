#include "patch/route/tail_voice.h"

#define TREBLE_HZ 1000
#define BASS_HZ 100

bool tail_voice_choose(struct tail_voice *voice, struct voice_alloc *alloc, unsigned effect,
                       const struct events *slow, int64_t now_ns)
{
	const struct voice_request request = { .now_ns = now_ns,
		                               .end_ns = slow->start_ns + slow->span_ns,
		                               .effect = effect,
		                               .is_repeated = true,
		                               .may_own = true,
		                               .is_fused = true };

	voice_alloc_choose(alloc, &voice->claim, &request);
	/* In an overflow voice it would only bend the sound of the crowd. */
	return voice->claim.voice < COG_VOICES;
}

/* Away from the ends of the spectrum. */
static int octaves_of(const struct preset *preset, const struct mapping *mapping)
{
	const struct preset_effect *effect = &preset->effect[mapping->effect];

	/* A sample has no pitch in hertz. */
	if (!effect->kind || strcmp(effect->kind->params[0].unit, "Hz") != 0)
		return 1;

	const float hz = effect->param[0] * exp2f(mapping->pitch / 12);

	if (hz > TREBLE_HZ)
		return -2;
	return hz < BASS_HZ ? 3 : 2;
}

struct sound tail_voice_sound(const struct preset *preset, const struct mapping *mapping, struct sound usual)
{
	usual.cents = (int16_t)(usual.cents + 1200 * octaves_of(preset, mapping));
	usual.millibels = (int16_t)(usual.millibels + (int)(100 * preset->master.tail));
	return usual;
}
