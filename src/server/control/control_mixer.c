/* The controls of the master, the room and the effects. */
#include "server/control/control.h"

#include "dsp/room.h"
#include "patch/preset/preset_keys.h"
#include "patch/preset/tuning.h"
#include "server/control/control_time.h"

#include <errno.h>
#include <math.h>

enum { SWITCH_MUTE, SWITCH_SOLO, SWITCH_DIRECT };
enum { FADER_PAN, FADER_SEND, FADER_WIDTH, FADER_SPREAD, FADER_TAIL, FADER_FOCUS };

static bool is_room(const struct control_place *place)
{
	return place->group == &room_controls;
}

static bool is_master(const struct control_place *place)
{
	return place->group == &master_controls;
}

static struct preset_master *master_of(const struct control_place *place)
{
	return &place->controls->state->preset->master;
}

static struct preset_effect *effect_of(const struct control_place *place)
{
	return &place->controls->state->preset->effect[place->member];
}

static float *db_of(const struct control_place *place)
{
	if (is_room(place))
		return &master_of(place)->room.db;
	return is_master(place) ? &master_of(place)->db : &effect_of(place)->db;
}

static bool *switch_of(const struct control_place *place)
{
	struct preset_room *room = &master_of(place)->room;

	if (is_master(place))
		return place->control->param ? &master_of(place)->tuned : &master_of(place)->mute;
	if (place->control->param == SWITCH_DIRECT)
		return is_room(place) ? &room->is_off_master : &effect_of(place)->is_off_master;
	if (is_room(place))
		return &room->mute;
	return place->control->param == SWITCH_SOLO ? &effect_of(place)->solo : &effect_of(place)->mute;
}

static struct control_value read_gain(const struct control_place *place)
{
	return control_number(control_share_of_db(*db_of(place)));
}

static int write_gain(const struct control_place *place, struct control_value value, struct problem *problem)
{
	(void)problem;
	*db_of(place) = control_db_at(value.number);
	return 0;
}

static struct control_value read_db(const struct control_place *place)
{
	return control_number(*db_of(place));
}

static int write_db(const struct control_place *place, struct control_value value, struct problem *problem)
{
	if (value.number > PRESET_DB_MAX)
		return problem_set(problem, -ERANGE, "the limit is %g dB", PRESET_DB_MAX);
	*db_of(place) = MAX(value.number, PRESET_DB_MIN);
	return 0;
}

static struct control_value read_switch(const struct control_place *place)
{
	return control_number(*switch_of(place));
}

static int write_switch(const struct control_place *place, struct control_value value,
                        struct problem *problem)
{
	(void)problem;
	*switch_of(place) = value.number != 0;
	return 0;
}

static struct control_value read_meter(const struct control_place *place)
{
	const int stem = is_room(place) ? STEM_ROOM : place->member;

	return control_number(meters_read(&place->controls->meters, is_master(place) ? METER_MASTER : stem));
}

static int *key_of(const struct control_place *place)
{
	return place->control->param ? &master_of(place)->scale : &master_of(place)->root;
}

static struct control_value read_key(const struct control_place *place)
{
	return control_number(*key_of(place) < TUNING_OWN_SCALE ? (float)*key_of(place) : -1);
}

static int write_key(const struct control_place *place, struct control_value value, struct problem *problem)
{
	const char *const *names = place->control->param ? tuning_scales : tuning_roots;

	if (value.string.bytes)
		return preset_set_master(master_of(place), text_of(place->control->name), value.string,
		                         problem);
	return control_choose(names, value.number, key_of(place), problem);
}

/* A fader's setting, and the range that the fader covers. */
static float *setting_of(const struct control_place *place, struct effect_param *range)
{
	const int fader = place->control->param;

	if (is_master(place) && (fader == FADER_TAIL || fader == FADER_FOCUS)) {
		*range = (struct effect_param){ .unit = "dB", .max = PRESET_EMPHASIS_MAX };
		return fader == FADER_TAIL ? &master_of(place)->tail : &master_of(place)->focus;
	}
	if (is_master(place) && fader == FADER_SPREAD) {
		*range = (struct effect_param){ .max = 1 };
		return &master_of(place)->spread;
	}
	if (is_master(place)) {
		*range = (struct effect_param){ .unit = "dB", .max = PRESET_HABITUATE_MAX };
		return &master_of(place)->habituate;
	}
	if (is_room(place)) {
		*range = (struct effect_param){
			.unit = "s", .min = ROOM_DECAY_MIN_S, .max = ROOM_DECAY_MAX_S, .is_logarithmic = true
		};
		return &master_of(place)->room.decay_s;
	}
	if (place->control->name) {
		*range = (struct effect_param){ .max = 1 };
		if (place->control->param == FADER_WIDTH)
			return &effect_of(place)->width;
		return place->control->param == FADER_SEND ? &effect_of(place)->send : &effect_of(place)->pan;
	}
	*range = effect_of(place)->kind->params[place->control->param];
	return &effect_of(place)->param[place->control->param];
}

static struct control_value read_setting(const struct control_place *place)
{
	struct effect_param range;
	const float *setting = setting_of(place, &range);

	return control_number(control_share_of(*setting, range.min, range.max, range.is_logarithmic));
}

static int write_setting(const struct control_place *place, struct control_value value,
                         struct problem *problem)
{
	struct effect_param range;
	float *setting = setting_of(place, &range);

	(void)problem;
	*setting = control_value_at(value.number, range.min, range.max, range.is_logarithmic);
	return 0;
}

struct effect_param control_mixer_range(const struct control_place *place)
{
	struct effect_param range = { .max = 1 };

	if (place->control->read == read_setting)
		setting_of(place, &range);
	range.unit = range.unit ? range.unit : "";
	return range;
}

static struct control_value read_kind(const struct control_place *place)
{
	return control_label(effect_of(place)->kind->name);
}

static struct control_value read_slot_name(const struct control_place *place)
{
	return control_label(effect_of(place)->kind ? effect_of(place)->name : "");
}

static struct control_value read_preset_name(const struct control_place *place)
{
	return control_label(place->controls->preset_name);
}

static const char *effect_name(const struct control_state *controls, int member,
                               char scratch[CONTROL_TEXT_SIZE])
{
	const struct preset_effect *effect = &controls->state->preset->effect[member];

	snprintf(scratch, CONTROL_TEXT_SIZE, "%s", effect->name);
	return effect->kind ? scratch : NULL;
}

/* A slot that is free now keeps its address, so that its caption can be cleared. */
static const char *slot_number(const struct control_state *controls, int member,
                               char scratch[CONTROL_TEXT_SIZE])
{
	snprintf(scratch, CONTROL_TEXT_SIZE, "%d", member);
	return member < controls->n_slots_used ? scratch : NULL;
}

static const struct control master[] = {
	{ "gain", CONTROL_FADER, read_gain, write_gain, false, 0 },
	{ "db", CONTROL_DECIBELS, read_db, write_db, false, 0 },
	{ "mute", CONTROL_SWITCH, read_switch, write_switch, false, 0 },
	{ "root", CONTROL_CHOOSER, read_key, write_key, true, 0 },
	{ "scale", CONTROL_CHOOSER, read_key, write_key, true, 1 },
	{ "tuned", CONTROL_SWITCH, read_switch, write_switch, false, 1 },
	{ "spread", CONTROL_FADER, read_setting, write_setting, true, FADER_SPREAD },
	{ "habituate", CONTROL_FADER, read_setting, write_setting, false, 0 },
	{ "tail", CONTROL_FADER, read_setting, write_setting, false, FADER_TAIL },
	{ "focus", CONTROL_FADER, read_setting, write_setting, false, FADER_FOCUS },
	{ "meter", CONTROL_METER, read_meter, NULL, false, 0 },
};

static const struct control room[] = {
	{ "gain", CONTROL_FADER, read_gain, write_gain, false, 0 },
	{ "db", CONTROL_DECIBELS, read_db, write_db, false, 0 },
	{ "mute", CONTROL_SWITCH, read_switch, write_switch, false, SWITCH_MUTE },
	{ "direct", CONTROL_SWITCH, read_switch, write_switch, false, SWITCH_DIRECT },
	{ "decay", CONTROL_FADER, read_setting, write_setting, false, 0 },
	{ "meter", CONTROL_METER, read_meter, NULL, false, 0 },
};

static const struct control effect[] = {
	{ "gain", CONTROL_FADER, read_gain, write_gain, false, 0 },
	{ "db", CONTROL_DECIBELS, read_db, write_db, false, 0 },
	{ "pan", CONTROL_FADER, read_setting, write_setting, false, 0 },
	{ "width", CONTROL_FADER, read_setting, write_setting, false, FADER_WIDTH },
	{ "mute", CONTROL_SWITCH, read_switch, write_switch, false, 0 },
	{ "solo", CONTROL_SWITCH, read_switch, write_switch, false, SWITCH_SOLO },
	{ "send", CONTROL_FADER, read_setting, write_setting, false, FADER_SEND },
	{ "direct", CONTROL_SWITCH, read_switch, write_switch, false, SWITCH_DIRECT },
	{ "meter", CONTROL_METER, read_meter, NULL, false, 0 },
	{ "kind", CONTROL_LABEL, read_kind, NULL, false, 0 },
	{ "grid", CONTROL_CHOOSER, control_read_grid, control_write_grid, false, 0 },
	{ "swing", CONTROL_FADER, control_read_swing, control_write_swing, false, 0 },
	{ NULL, CONTROL_FADER, read_setting, write_setting, false, 0 },
	{ NULL, CONTROL_FADER, read_setting, write_setting, false, 1 },
	{ NULL, CONTROL_FADER, read_setting, write_setting, false, 2 },
	{ NULL, CONTROL_FADER, read_setting, write_setting, false, 3 },
	{ NULL, CONTROL_FADER, read_setting, write_setting, false, 4 },
};

_Static_assert(EFFECT_PARAMS_MAX == 5, "every parameter has a control");

static const struct control slot[] = { { "name", CONTROL_LABEL, read_slot_name, NULL, false, 0 } };
static const struct control preset[] = { { "name", CONTROL_LABEL, read_preset_name, NULL, false, 0 } };

const struct control_group master_controls = { "master", 1, NULL, master, COUNT_OF(master) };
const struct control_group room_controls = { "room", 1, NULL, room, COUNT_OF(room) };
const struct control_group effect_controls = { "effect", EFFECTS_MAX, effect_name, effect, COUNT_OF(effect) };
const struct control_group slot_controls = { "slot", EFFECTS_MAX, slot_number, slot, COUNT_OF(slot) };
const struct control_group preset_controls = { "preset", 1, NULL, preset, COUNT_OF(preset) };
