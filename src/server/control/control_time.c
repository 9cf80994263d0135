/* The controls of time, and of an effect's grid. */
#include "server/control/control_time.h"

#include "patch/preset/preset_keys.h"

#include <math.h>

enum { TEMPO, BEATS, FADE };

static struct preset_time *time_of(const struct control_place *place)
{
	return &place->controls->state->preset->master.time;
}

static struct preset_effect *effect_of(const struct control_place *place)
{
	return &place->controls->state->preset->effect[place->member];
}

struct control_value control_read_grid(const struct control_place *place)
{
	return control_number((float)effect_of(place)->grid.division);
}

int control_write_grid(const struct control_place *place, struct control_value value, struct problem *problem)
{
	if (value.string.bytes)
		return preset_set_effect(effect_of(place), text_of("grid"), value.string, problem);
	return control_choose(preset_grids, value.number, &effect_of(place)->grid.division, problem);
}

struct control_value control_read_swing(const struct control_place *place)
{
	return control_number(effect_of(place)->grid.swing);
}

int control_write_swing(const struct control_place *place, struct control_value value,
                        struct problem *problem)
{
	(void)problem;
	effect_of(place)->grid.swing = value.number;
	return 0;
}

static struct control_value read_sync(const struct control_place *place)
{
	return control_number((float)time_of(place)->tempo.sync);
}

static int write_sync(const struct control_place *place, struct control_value value, struct problem *problem)
{
	struct preset_time *time = time_of(place);
	const int error = value.string.bytes
	                          ? preset_set_time(time, text_of("sync"), value.string, problem)
	                          : control_choose(preset_syncs, value.number, &time->tempo.sync, problem);

	time->is_set |= !error;
	return error;
}

static struct control_value read_on_bar(const struct control_place *place)
{
	return control_number(time_of(place)->is_on_bar);
}

static int write_on_bar(const struct control_place *place, struct control_value value,
                        struct problem *problem)
{
	(void)problem;
	time_of(place)->is_on_bar = value.number != 0;
	time_of(place)->is_set = true;
	return 0;
}

/* A fader's setting, and the range that the fader covers. */
static float *setting_of(const struct control_place *place, struct effect_param *range)
{
	switch (place->control->param) {
	case TEMPO:
		*range = (struct effect_param){ .unit = "bpm", .min = TEMPO_MIN, .max = TEMPO_MAX };
		return &time_of(place)->tempo.bpm;
	case BEATS:
		*range = (struct effect_param){ .unit = "beats", .min = 1, .max = TEMPO_BEATS_MAX };
		return &time_of(place)->tempo.beats;
	default:
		*range = (struct effect_param){ .unit = "s", .max = PRESET_FADE_MAX_S };
		return &time_of(place)->fade_s;
	}
}

struct effect_param control_time_range(const struct control_place *place)
{
	struct effect_param range;

	setting_of(place, &range);
	return range;
}

static struct control_value read_setting(const struct control_place *place)
{
	struct effect_param range;
	const float *setting = setting_of(place, &range);

	return control_number(control_share_of(*setting, range.min, range.max, false));
}

static int write_setting(const struct control_place *place, struct control_value value,
                         struct problem *problem)
{
	/* Rounded, or a fader's 120 would drift from another program's. */
	const float steps_per_unit = place->control->param == BEATS ? 2 : 100;
	struct effect_param range;
	float *setting = setting_of(place, &range);

	(void)problem;
	*setting = roundf(steps_per_unit * control_value_at(value.number, range.min, range.max, false)) /
	           steps_per_unit;
	time_of(place)->is_set = true;
	return 0;
}

static struct control_value read_playing(const struct control_place *place)
{
	const struct live_engine *live = place->controls->state->live;

	snprintf(place->scratch, CONTROL_TEXT_SIZE, "%.1f bpm",
	         live->is_open && live->bpm > 0 ? live->bpm : time_of(place)->tempo.bpm);
	return control_label(place->scratch);
}

static const struct control controls[] = {
	{ "sync", CONTROL_CHOOSER, read_sync, write_sync, false, 0 },
	{ "tempo", CONTROL_FADER, read_setting, write_setting, false, TEMPO },
	{ "beats", CONTROL_FADER, read_setting, write_setting, false, BEATS },
	{ "on-bar", CONTROL_SWITCH, read_on_bar, write_on_bar, false, 0 },
	{ "fade", CONTROL_FADER, read_setting, write_setting, false, FADE },
	{ "playing", CONTROL_LABEL, read_playing, NULL, false, 0 },
};

const struct control_group time_controls = { "time", 1, NULL, controls, COUNT_OF(controls) };
