#include "patch/preset/mix.h"

#include "patch/preset/preset_keys.h"
#include "patch/preset/tuning.h"

#include <math.h>

static bool has_solo(const struct preset *preset)
{
	for (size_t i = 0; i < EFFECTS_MAX; i++)
		if (preset->effect[i].kind && preset->effect[i].solo)
			return true;
	return false;
}

bool mix_is_open(const struct preset *preset, unsigned effect)
{
	const struct preset_effect *slot = &preset->effect[effect];

	return slot->kind && !slot->mute && !preset->master.mute && (slot->solo || !has_solo(preset));
}

struct channel_setting mix_channel(const struct preset *preset, unsigned effect)
{
	const struct preset_effect *slot = &preset->effect[effect];
	struct channel_setting setting = {
		.kind = slot->kind,
		.gain = mix_is_open(preset, effect) && MIN(slot->db, preset->master.db) > PRESET_DB_MIN
		                ? powf(10, (slot->db + preset->master.db) / 20)
		                : 0,
		.pan = slot->pan,
		.grid = slot->grid,
		.sample = slot->sample,
	};

	if (preset->master.tuned)
		setting.key = (struct musical_key){ (uint16_t)tuning_scale_mask(preset->master.scale),
			                            (uint8_t)preset->master.root };
	memcpy(setting.param, slot->param, sizeof(setting.param));
	return setting;
}

void mix_apply(const struct preset *preset, struct engine *engine)
{
	for (unsigned effect = 0; effect < EFFECTS_MAX; effect++) {
		const struct channel_setting setting = mix_channel(preset, effect);

		engine_set_effect(engine, effect, &setting);
	}
}
