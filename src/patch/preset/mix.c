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

static float master_gain(const struct preset_master *master)
{
	return master->mute || master->db <= PRESET_DB_MIN ? 0 : powf(10, master->db / 20);
}

/* The master fader comes after the room, so that it takes the tail down with the rest. */
static struct channel_setting room_channel(const struct preset_master *master)
{
	const struct preset_room *room = &master->room;
	const bool is_open = !room->mute && !master->mute && MIN(room->db, master->db) > PRESET_DB_MIN;

	return (struct channel_setting){
		.gain = is_open ? powf(10, (room->db + master->db) / 20) : 0,
		.master_gain = master_gain(master),
		.off_master = room->is_off_master,
		.param[ROOM_PARAM_DECAY] = room->decay_s,
	};
}

/* What has left the master must not come back to it through the room. */
static float send_gain(const struct preset *preset, unsigned effect)
{
	const struct preset_effect *slot = &preset->effect[effect];

	if (slot->send == 0 || slot->db <= PRESET_DB_MIN || !mix_is_open(preset, effect) ||
	    (slot->is_off_master && !preset->master.room.is_off_master))
		return 0;
	return slot->send * powf(10, slot->db / 20);
}

struct channel_setting mix_channel(const struct preset *preset, unsigned effect)
{
	if (effect == STEM_ROOM)
		return room_channel(&preset->master);

	const struct preset_effect *slot = &preset->effect[effect];
	struct channel_setting setting = {
		.kind = slot->kind,
		.gain = mix_is_open(preset, effect) && MIN(slot->db, preset->master.db) > PRESET_DB_MIN
		                ? powf(10, (slot->db + preset->master.db) / 20)
		                : 0,
		.master_gain = master_gain(&preset->master),
		.pan = slot->pan,
		.send = send_gain(preset, effect),
		.off_master = slot->is_off_master,
		.width = slot->width,
		.grid = slot->grid,
		.sample = slot->sample,
	};

	if (preset->master.tuned)
		setting.key = (struct musical_key){ (uint16_t)tuning_scale_mask(preset->master.scale),
			                            (uint8_t)preset->master.root };
	memcpy(setting.param, slot->param, sizeof(setting.param));
	return setting;
}

void mix_apply(const struct preset *preset, struct engine *engine, float fade_s)
{
	engine_set_tempo(engine, &preset->master.time.tempo);
	for (unsigned effect = 0; effect < N_STEMS; effect++) {
		const struct engine_change change = { effect, mix_channel(preset, effect), .fade_s = fade_s };

		engine_add_change(engine, &change);
	}
}
