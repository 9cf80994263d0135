#include "server/control/control_units.h"

#include "base/number.h"
#include "base/words.h"
#include "patch/preset/preset_keys.h"
#include "patch/preset/tuning.h"
#include "server/control/control_time.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

static const struct {
	const char *spelling, *unit;
	double factor;
} multiples[] = {
	{ "kHz", "Hz", 1000 }, { "ms", "s", 0.001 }, { "st", "semitones", 1 },
	{ "%", "", 0.01 },     { "x", "", 1 },
};

static const struct effect_param plain_range = { .unit = "", .max = 1 };

static bool is_level(const struct control_place *place)
{
	return place->control->form == CONTROL_DECIBELS ||
	       (place->control->name && !strcmp(place->control->name, "gain"));
}

static struct effect_param range_of(const struct control_place *place)
{
	if (place->control->form == CONTROL_DECIBELS)
		return (struct effect_param){ .unit = "dB", .min = -INFINITY, .max = PRESET_DB_MAX };
	if (is_level(place))
		return (struct effect_param){ .unit = "dB", .min = -INFINITY, .max = control_db_at(1) };
	if (place->group == &time_controls)
		return control_time_range(place);
	if (place->group == &strip_controls)
		return control_strip_range(place);
	return control_mixer_range(place);
}

/* 0 if that is no way to write the unit. */
static double factor_of(struct text spelling, const char *unit)
{
	for (size_t i = 0; i < COUNT_OF(multiples); i++)
		if (word_is(spelling, multiples[i].spelling) && !strcmp(unit, multiples[i].unit))
			return multiples[i].factor;
	return *unit && word_is(spelling, unit);
}

int control_parse_quantity(const struct control_place *place, struct text text, double *number,
                           struct problem *problem)
{
	const struct effect_param range = range_of(place);
	const char *unit = *range.unit ? range.unit : range.max > 1 ? "x" : "%";
	size_t n_digits = text.length;

	while (n_digits && !isdigit((unsigned char)text.bytes[n_digits - 1]))
		n_digits--;

	const double factor = factor_of(
		text_trim((struct text){ text.bytes + n_digits, text.length - n_digits }), range.unit);

	if (factor == 0 || number_parse(text_trim((struct text){ text.bytes, n_digits }), number))
		return problem_set(problem, -EINVAL,
		                   "it takes one finite number, bare or with \"%s\", not \"%.*s\"", unit,
		                   WORD_QUOTED(text));

	/* Compared as a float, or a limit such as 5 ms would be outside itself. */
	const float value = (float)(*number * factor);

	if (is_level(place) && value > range.max)
		return problem_set(problem, -ERANGE, "the limit is %g dB", range.max);
	if (value < range.min || value > range.max)
		return problem_set(problem, -ERANGE, "it goes from %g to %g%s%s, which leaves out %.*s",
		                   range.min, range.max, *range.unit ? " " : "", range.unit,
		                   WORD_QUOTED(text));
	if (!is_level(place))
		*number = control_share_of(value, range.min, range.max, range.is_logarithmic);
	else if (place->control->form == CONTROL_FADER)
		*number = control_share_of_db(value);
	return 0;
}

const char *const *control_choices(const struct control_place *place)
{
	static const struct {
		const char *control;
		const char *const *names;
	} choosers[] = {
		{ "root", tuning_roots },
		{ "scale", tuning_scales },
		{ "sync", preset_syncs },
		{ "grid", preset_grids },
	};

	for (size_t i = 0; i < COUNT_OF(choosers); i++)
		if (!strcmp(place->control->name, choosers[i].control))
			return choosers[i].names;
	return NULL;
}

static const char *describe_choice(const struct control_place *place, int index, char text[CONTROL_TEXT_SIZE])
{
	const struct preset *preset = place->controls->state->preset;
	const char *const *names = control_choices(place);

	if (names == tuning_scales)
		return tuning_format_scale(preset->master.scale, text);
	return names ? names[index] : index < 0 ? "none" : preset_effect_name(preset, index);
}

const char *control_describe(const struct control_place *place, char text[CONTROL_TEXT_SIZE])
{
	const struct control_value value = place->control->read(place);
	const enum control_form form = place->control->form;

	if (value.string.bytes) {
		const struct text label = text_shorten(value.string, CONTROL_TEXT_SIZE - 1);

		snprintf(text, CONTROL_TEXT_SIZE, "%.*s", (int)label.length, label.bytes);
		return text;
	}
	if (form == CONTROL_SWITCH)
		return value.number != 0 ? "on" : "off";
	if (form == CONTROL_CHOOSER)
		return describe_choice(place, (int)value.number, text);

	const struct effect_param range = form == CONTROL_METER ? plain_range : range_of(place);
	const float figure = form == CONTROL_DECIBELS ? value.number
	                     : is_level(place)        ? roundf(100 * control_db_at(value.number)) / 100 + 0.0F
	                                              : control_value_at(value.number, range.min, range.max,
	                                                                 range.is_logarithmic);

	snprintf(text, CONTROL_TEXT_SIZE, "%.5g%s%s", figure, *range.unit ? " " : "", range.unit);
	return text;
}
