/* The controls of the strips. A strip's effect, ratio and pitch are a rule with the strip's pattern. */
#include "server/control/control.h"

#include "patch/preset/preset_keys.h"

#include <errno.h>
#include <math.h>

#define RATIO_FADER_MAX 10000.0F
#define METER_RATE_MIN 0.5F
#define METER_RATE_MAX 20000.0F
#define METER_STEPS 100

enum { EFFECT, RATIO, PITCH };

static struct preset *preset_of(const struct control_place *place)
{
	return place->controls->state->preset;
}

static struct strip *strip_of(const struct control_place *place)
{
	return &preset_of(place)->strip[place->member];
}

static struct mapping mapping_of(const struct control_place *place)
{
	return strip_watch_mapping(&place->controls->strips, preset_of(place), place->member);
}

static int need_cog(const struct control_place *place, struct problem *problem)
{
	return strip_is_free(strip_of(place)) ? problem_set(problem, -ENOENT, "the strip holds no cog") : 0;
}

static float rate_of(const struct control_place *place)
{
	return strip_is_free(strip_of(place)) ? 0 : (float)place->controls->strips.seen[place->member].rate;
}

static struct control_value read_name(const struct control_place *place)
{
	return control_label(strip_of(place)->pin.pattern);
}

static struct control_value read_rate(const struct control_place *place)
{
	const float rate = rate_of(place);

	if (rate >= 1e6F)
		snprintf(place->scratch, CONTROL_TEXT_SIZE, "%.3gM/s", rate / 1e6F);
	else if (rate >= 1e3F)
		snprintf(place->scratch, CONTROL_TEXT_SIZE, "%.1fk/s", rate / 1e3F);
	else
		snprintf(place->scratch, CONTROL_TEXT_SIZE, "%.*f/s", rate > 0 && rate < 10, rate);
	return control_label(strip_is_free(strip_of(place)) ? "" : place->scratch);
}

static struct control_value read_meter(const struct control_place *place)
{
	const float share =
		control_share_of(MAX(rate_of(place), METER_RATE_MIN), METER_RATE_MIN, METER_RATE_MAX, true);

	return control_number(roundf(share * METER_STEPS) / METER_STEPS);
}

static struct control_value read_effect_name(const struct control_place *place)
{
	return control_label(strip_is_free(strip_of(place))
	                             ? ""
	                             : preset_effect_name(preset_of(place), mapping_of(place).effect));
}

static struct control_value read_rule(const struct control_place *place)
{
	const struct mapping mapping = mapping_of(place);

	if (place->control->param == EFFECT)
		return control_number((float)mapping.effect);
	if (place->control->param == RATIO)
		return control_number(control_share_of(MAX(mapping.ratio, 1), 1, RATIO_FADER_MAX, true));
	return control_number(control_share_of(mapping.pitch, -PRESET_PITCH_MAX, PRESET_PITCH_MAX, false));
}

struct effect_param control_strip_range(const struct control_place *place)
{
	if (place->control->param == RATIO)
		return (struct effect_param){
			.unit = "", .min = 1, .max = RATIO_FADER_MAX, .is_logarithmic = true
		};
	return (struct effect_param){ .unit = "semitones",
		                      .min = -PRESET_PITCH_MAX,
		                      .max = PRESET_PITCH_MAX };
}

static int choose_effect(const struct preset *preset, struct control_value value, int *effect,
                         struct problem *problem)
{
	if (value.string.bytes)
		return preset_find_target(preset, value.string, effect, problem);
	if (value.number >= EFFECTS_MAX || !preset->effect[(int)value.number].kind)
		return problem_set(problem, -ENOENT, "no effect has the index %g", value.number);
	*effect = (int)value.number;
	return 0;
}

static int write_rule(const struct control_place *place, struct control_value value, struct problem *problem)
{
	struct mapping mapping = mapping_of(place);
	int error = need_cog(place, problem);

	if (place->control->param == RATIO)
		mapping.ratio = roundf(control_value_at(value.number, 1, RATIO_FADER_MAX, true));
	else if (place->control->param == PITCH)
		mapping.pitch =
			roundf(control_value_at(value.number, -PRESET_PITCH_MAX, PRESET_PITCH_MAX, false)) +
			0.0F;
	else if (!error)
		error = choose_effect(preset_of(place), value, &mapping.effect, problem);
	return error ? error
	             : rules_add(&preset_of(place)->rules, text_of(strip_of(place)->pin.pattern), &mapping,
	                         problem);
}

static bool *switch_of(const struct control_place *place)
{
	return place->control->param ? &strip_of(place)->solo : &strip_of(place)->mute;
}

static struct control_value read_switch(const struct control_place *place)
{
	return control_number(*switch_of(place));
}

static int write_switch(const struct control_place *place, struct control_value value,
                        struct problem *problem)
{
	const int error = value.number != 0 ? need_cog(place, problem) : 0;

	if (!error)
		*switch_of(place) = value.number != 0;
	return error;
}

/* Or releases, without a string. */
static int write_pin(const struct control_place *place, struct control_value value, struct problem *problem)
{
	struct strip strip = { 0 };
	const int error = value.string.bytes ? rule_init(&strip.pin, value.string, problem) : 0;

	if (!error) {
		*strip_of(place) = strip;
		strip_watch_restart(&place->controls->strips, place->member);
	}
	return error;
}

static const char *strip_number(const struct control_state *controls, int member,
                                char scratch[CONTROL_TEXT_SIZE])
{
	(void)controls;
	snprintf(scratch, CONTROL_TEXT_SIZE, "%d", member + 1);
	return scratch;
}

static const struct control per_strip[] = {
	{ "name", CONTROL_LABEL, read_name, NULL, false, 0 },
	{ "rate", CONTROL_LABEL, read_rate, NULL, false, 0 },
	{ "meter", CONTROL_METER, read_meter, NULL, false, 0 },
	{ "effect", CONTROL_CHOOSER, read_rule, write_rule, true, EFFECT },
	{ "effect-name", CONTROL_LABEL, read_effect_name, NULL, false, 0 },
	{ "mute", CONTROL_SWITCH, read_switch, write_switch, true, 0 },
	{ "solo", CONTROL_SWITCH, read_switch, write_switch, true, 1 },
	{ "ratio", CONTROL_FADER, read_rule, write_rule, true, RATIO },
	{ "pitch", CONTROL_FADER, read_rule, write_rule, true, PITCH },
	{ "pin", CONTROL_STRING, NULL, write_pin, true, 0 },
	{ "release", CONTROL_TRIGGER, NULL, write_pin, true, 0 },
};

const struct control_group strip_controls = { "cog", STRIPS_MAX, strip_number, per_strip,
	                                      COUNT_OF(per_strip) };
