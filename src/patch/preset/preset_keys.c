#include "patch/preset/preset_keys.h"

#include "base/ini.h"
#include "base/number.h"
#include "base/words.h"
#include "dsp/room.h"
#include "engine/midi.h"
#include "patch/preset/tuning.h"

#include <errno.h>
#include <float.h>
#include <stdlib.h>

enum { EFFECT_KEYS_MAX = 24 };

struct numeral {
	char text[32];
};

struct key;

struct value_type {
	int (*parse)(const struct key *key, struct text value, void *field, struct problem *problem);
	/* What parse would take to give this field. It may be made in room. */
	const char *(*format)(const struct key *key, const void *field, struct numeral *room);
};

struct key {
	const char *name;
	const struct value_type *type;
	size_t offset;
	const char *unit; /* this and the range are for numbers */
	float min, max;
};

static struct text without_unit(struct text value, const char *unit)
{
	const size_t length = strlen(unit);

	if (value.length > length &&
	    word_is((struct text){ value.bytes + value.length - length, length }, unit))
		value.length -= length;
	return ini_trim(value);
}

static int parse_number(const struct key *key, struct text value, void *field, struct problem *problem)
{
	double number;

	/* Compared as floats, or a limit such as 0.005 would be outside itself. */
	if (number_parse(without_unit(value, key->unit), &number) || (float)number < key->min ||
	    (float)number > key->max)
		return problem_set(problem, -EINVAL, "%s must be a number from %g to %g%s%s, not \"%.*s\"",
		                   key->name, key->min, key->max, *key->unit ? " " : "", key->unit,
		                   WORD_QUOTED(value));
	*(float *)field = (float)number;
	return 0;
}

static int parse_midi(const struct key *key, struct text value, void *field, struct problem *problem)
{
	double number;

	if (number_parse(ini_trim(value), &number) || number < key->min || number > key->max ||
	    number != (int)number)
		return problem_set(problem, -EINVAL, "%s must be a whole number from %g to %g, not \"%.*s\"",
		                   key->name, key->min, key->max, WORD_QUOTED(value));
	*(struct midi_number *)field = (struct midi_number){ true, (uint8_t)number };
	return 0;
}

static int parse_switch(const struct key *key, struct text value, void *field, struct problem *problem)
{
	if (!word_switch(value, field))
		return 0;
	return problem_set(problem, -EINVAL, "%s must be yes or no, not \"%.*s\"", key->name,
	                   WORD_QUOTED(value));
}

static int parse_choice(const struct key *key, const char *const *choices, struct text value, int *choice,
                        struct problem *problem)
{
	for (int i = 0; choices[i]; i++) {
		if (word_is(value, choices[i])) {
			*choice = i;
			return 0;
		}
	}
	word_unknown(problem, key->name, value);
	for (int i = 0; choices[i]; i++)
		word_list(problem, choices[i]);
	return -EINVAL;
}

static int parse_root(const struct key *key, struct text value, void *field, struct problem *problem)
{
	const bool is_flat = value.length == 2 && word_lower((unsigned char)value.bytes[1]) == 'b';
	const int error = parse_choice(key, tuning_roots,
	                               (struct text){ value.bytes, value.length - is_flat }, field, problem);

	if (!error && is_flat)
		*(int *)field = (*(int *)field + 11) % 12;
	return error;
}

static int parse_scale(const struct key *key, struct text value, void *field, struct problem *problem)
{
	(void)key;
	return tuning_parse_scale(value, field, problem);
}

static int parse_sync(const struct key *key, struct text value, void *field, struct problem *problem)
{
	return parse_choice(key, preset_syncs, value, field, problem);
}

static int parse_grid(const struct key *key, struct text value, void *field, struct problem *problem)
{
	return parse_choice(key, preset_grids, value, field, problem);
}

static const char *const unit_names[N_UNITS + 1] = {
	[UNIT_NONE] = "none",
	[UNIT_DURATION] = "duration",
	[UNIT_SIZE] = "size",
	[UNIT_SHARE] = "share",
};

static int parse_unit(const struct key *key, struct text value, void *field, struct problem *problem)
{
	int unit = UNIT_NONE;
	const int error = parse_choice(key, unit_names, value, &unit, problem);

	if (!error)
		*(struct optional_unit *)field = (struct optional_unit){ true, (enum unit)unit };
	return error;
}

/* An effect has its kind from the start, so this key can only agree. */
static int confirm_kind(const struct key *key, struct text value, void *field, struct problem *problem)
{
	const struct effect_kind *kind = *(const struct effect_kind **)field;

	if (word_is(value, kind->name))
		return 0;
	return problem_set(problem, -EINVAL, "this effect's %s is already %s; give the new one another name",
	                   key->name, kind->name);
}

static int parse_port(const struct key *key, struct text value, void *field, struct problem *problem)
{
	if (value.length > ROUTE_MAX)
		return problem_set(problem, -ENAMETOOLONG, "%s is longer than the limit of %d bytes",
		                   key->name, ROUTE_MAX);
	if (value.length && !memchr(value.bytes, ':', value.length))
		return problem_set(problem, -EINVAL, "%s must be a JACK port, CLIENT:PORT, not \"%.*s\"",
		                   key->name, WORD_QUOTED(value));
	memcpy(memset(field, 0, ROUTE_MAX + 1), value.bytes, value.length);
	return 0;
}

static int parse_pattern(const struct key *key, struct text value, void *field, struct problem *problem)
{
	(void)key;
	return rule_init(field, value, problem);
}

/* With as few digits as give the same float again. */
static const char *format_number(const struct key *key, const void *field, struct numeral *room)
{
	/* A fader's arithmetic can end a hair outside the range, and that must not spoil the file. */
	const float number = MIN(MAX(*(const float *)field, key->min), key->max);

	for (int n_digits = FLT_DIG; n_digits <= FLT_DECIMAL_DIG; n_digits++) {
		snprintf(room->text, sizeof(room->text), "%.*g", n_digits, number);
		if ((float)strtod(room->text, NULL) == number)
			break;
	}
	return room->text;
}

static const char *format_midi(const struct key *key, const void *field, struct numeral *room)
{
	const struct midi_number *number = field;

	(void)key;
	snprintf(room->text, sizeof(room->text), "%d", number->value);
	return number->is_set ? room->text : "";
}

static const char *format_switch(const struct key *key, const void *field, struct numeral *room)
{
	(void)key, (void)room;
	return *(const bool *)field ? "yes" : "no";
}

static const char *format_root(const struct key *key, const void *field, struct numeral *room)
{
	(void)key, (void)room;
	return tuning_roots[*(const int *)field];
}

static const char *format_scale(const struct key *key, const void *field, struct numeral *room)
{
	(void)key;
	return tuning_format_scale(*(const int *)field, room->text);
}

static const char *format_sync(const struct key *key, const void *field, struct numeral *room)
{
	(void)key, (void)room;
	return preset_syncs[*(const int *)field];
}

static const char *format_grid(const struct key *key, const void *field, struct numeral *room)
{
	(void)key, (void)room;
	return preset_grids[*(const int *)field];
}

static const char *format_unit(const struct key *key, const void *field, struct numeral *room)
{
	const struct optional_unit *unit = field;

	(void)key, (void)room;
	return unit->is_set ? unit_names[unit->value] : "";
}

static const char *format_kind(const struct key *key, const void *field, struct numeral *room)
{
	(void)key, (void)room;
	return (*(const struct effect_kind *const *)field)->name;
}

static const char *format_port(const struct key *key, const void *field, struct numeral *room)
{
	(void)key, (void)room;
	return field;
}

static const char *format_pattern(const struct key *key, const void *field, struct numeral *room)
{
	(void)key, (void)room;
	return ((const struct rule *)field)->pattern;
}

static const struct value_type as_number = { parse_number, format_number };
static const struct value_type as_midi = { parse_midi, format_midi };
static const struct value_type as_switch = { parse_switch, format_switch };
static const struct value_type as_root = { parse_root, format_root };
static const struct value_type as_scale = { parse_scale, format_scale };
static const struct value_type as_sync = { parse_sync, format_sync };
static const struct value_type as_grid = { parse_grid, format_grid };
static const struct value_type as_unit = { parse_unit, format_unit };
static const struct value_type as_kind = { confirm_kind, format_kind };
static const struct value_type as_port = { parse_port, format_port };
static const struct value_type as_pattern = { parse_pattern, format_pattern };

static const struct key master_keys[] = {
	{ "db", &as_number, offsetof(struct preset_master, db), "dB", PRESET_DB_MIN, PRESET_DB_MAX },
	{ "mute", &as_switch, .offset = offsetof(struct preset_master, mute) },
	{ "route-left", &as_port, .offset = offsetof(struct preset_master, route[ROUTE_MASTER][0]) },
	{ "route-right", &as_port, .offset = offsetof(struct preset_master, route[ROUTE_MASTER][1]) },
	{ "room-route-left", &as_port, .offset = offsetof(struct preset_master, route[ROUTE_ROOM][0]) },
	{ "room-route-right", &as_port, .offset = offsetof(struct preset_master, route[ROUTE_ROOM][1]) },
	{ "midi-out", &as_port, .offset = offsetof(struct preset_master, route[ROUTE_MIDI_OUT][0]) },
	{ "midi-in", &as_port, .offset = offsetof(struct preset_master, route[ROUTE_MIDI_IN][0]) },
	{ "root", &as_root, .offset = offsetof(struct preset_master, root) },
	{ "scale", &as_scale, .offset = offsetof(struct preset_master, scale) },
	{ "tuned", &as_switch, .offset = offsetof(struct preset_master, tuned) },
	{ "habituate", &as_number, offsetof(struct preset_master, habituate), "dB", 0, PRESET_HABITUATE_MAX },
	{ "tail", &as_number, offsetof(struct preset_master, tail), "dB", 0, PRESET_EMPHASIS_MAX },
	{ "focus", &as_number, offsetof(struct preset_master, focus), "dB", 0, PRESET_EMPHASIS_MAX },
	{ "spread", &as_number, offsetof(struct preset_master, spread), "", 0, 1 },
};

static const struct key time_keys[] = {
	{ "sync", &as_sync, .offset = offsetof(struct preset_time, tempo.sync) },
	{ "tempo", &as_number, offsetof(struct preset_time, tempo.bpm), "bpm", TEMPO_MIN, TEMPO_MAX },
	{ "beats", &as_number, offsetof(struct preset_time, tempo.beats), "", 1, TEMPO_BEATS_MAX },
	{ "on-bar", &as_switch, .offset = offsetof(struct preset_time, is_on_bar) },
	{ "fade", &as_number, offsetof(struct preset_time, fade_s), "s", 0, PRESET_FADE_MAX_S },
};

static const struct key room_keys[] = {
	{ "db", &as_number, offsetof(struct preset_room, db), "dB", PRESET_DB_MIN, PRESET_DB_MAX },
	{ "mute", &as_switch, .offset = offsetof(struct preset_room, mute) },
	{ "decay", &as_number, offsetof(struct preset_room, decay_s), "s", ROOM_DECAY_MIN_S,
	  ROOM_DECAY_MAX_S },
	{ "direct", &as_switch, .offset = offsetof(struct preset_room, is_off_master) },
};

static const struct key mapping_keys[] = {
	{ "ratio", &as_number, offsetof(struct mapping, ratio), "", 1, PRESET_RATIO_MAX },
	{ "db", &as_number, offsetof(struct mapping, db), "dB", PRESET_DB_MIN, PRESET_DB_MAX },
	{ "pitch", &as_number, offsetof(struct mapping, pitch), "semitones", -PRESET_PITCH_MAX,
	  PRESET_PITCH_MAX },
	{ "floor", &as_number, offsetof(struct mapping, floor), "", 0, 1 },
	{ "plain", &as_switch, .offset = offsetof(struct mapping, plain) },
	{ "variety", &as_switch, .offset = offsetof(struct mapping, variety) },
	{ "note", &as_midi, offsetof(struct mapping, note), "", 0, MIDI_VALUE_MAX },
	{ "channel", &as_midi, offsetof(struct mapping, channel), "", 1, MIDI_CHANNELS },
	{ "cc", &as_midi, offsetof(struct mapping, cc), "", 0, MIDI_CC_MAX },
	{ "unit", &as_unit, .offset = offsetof(struct mapping, unit) },
};

static const struct key effect_keys[] = {
	{ "kind", &as_kind, .offset = offsetof(struct preset_effect, kind) },
	{ "db", &as_number, offsetof(struct preset_effect, db), "dB", PRESET_DB_MIN, PRESET_DB_MAX },
	{ "pan", &as_number, offsetof(struct preset_effect, pan), "", 0, 1 },
	{ "send", &as_number, offsetof(struct preset_effect, send), "", 0, 1 },
	{ "direct", &as_switch, .offset = offsetof(struct preset_effect, is_off_master) },
	{ "width", &as_number, offsetof(struct preset_effect, width), "", 0, 1 },
	{ "mute", &as_switch, .offset = offsetof(struct preset_effect, mute) },
	{ "solo", &as_switch, .offset = offsetof(struct preset_effect, solo) },
	{ "grid", &as_grid, .offset = offsetof(struct preset_effect, grid.division) },
	{ "swing", &as_number, offsetof(struct preset_effect, grid.swing), "", 0, 1 },
	{ "route-left", &as_port, .offset = offsetof(struct preset_effect, route[0]) },
	{ "route-right", &as_port, .offset = offsetof(struct preset_effect, route[1]) },
};

static const struct key strip_keys[] = {
	{ "pin", &as_pattern, .offset = offsetof(struct strip, pin) },
	{ "mute", &as_switch, .offset = offsetof(struct strip, mute) },
	{ "solo", &as_switch, .offset = offsetof(struct strip, solo) },
};

static int set(void *object, const struct key *keys, size_t n_keys, struct text name, struct text value,
               struct problem *problem)
{
	for (size_t i = 0; i < n_keys; i++)
		if (word_is(name, keys[i].name))
			return keys[i].type->parse(&keys[i], value, (char *)object + keys[i].offset, problem);
	word_unknown(problem, "key", name);
	for (size_t i = 0; i < n_keys; i++)
		word_list(problem, keys[i].name);
	return -ENOENT;
}

int preset_set_mapping(struct mapping *mapping, struct text key, struct text value, struct problem *problem)
{
	return set(mapping, mapping_keys, COUNT_OF(mapping_keys), key, value, problem);
}

int preset_set_master(struct preset_master *master, struct text key, struct text value,
                      struct problem *problem)
{
	return set(master, master_keys, COUNT_OF(master_keys), key, value, problem);
}

int preset_set_time(struct preset_time *time, struct text key, struct text value, struct problem *problem)
{
	const int error = set(time, time_keys, COUNT_OF(time_keys), key, value, problem);

	time->is_set |= !error;
	return error;
}

int preset_set_room(struct preset_room *room, struct text key, struct text value, struct problem *problem)
{
	return set(room, room_keys, COUNT_OF(room_keys), key, value, problem);
}

int preset_set_strip(struct strip *strip, struct text key, struct text value, struct problem *problem)
{
	return set(strip, strip_keys, COUNT_OF(strip_keys), key, value, problem);
}

/* Returns how many there are. */
static size_t list_keys(const struct preset_effect *effect, struct key keys[EFFECT_KEYS_MAX])
{
	_Static_assert(COUNT_OF(effect_keys) + EFFECT_PARAMS_MAX <= EFFECT_KEYS_MAX, "all keys fit");
	size_t n_keys = COUNT_OF(effect_keys);

	memcpy(keys, effect_keys, sizeof(effect_keys));
	for (size_t i = 0; i < effect->kind->n_params; i++) {
		const struct effect_param *param = &effect->kind->params[i];
		const size_t offset = offsetof(struct preset_effect, param) + i * sizeof(effect->param[0]);

		keys[n_keys++] =
			(struct key){ param->name, &as_number, offset, param->unit, param->min, param->max };
	}
	return n_keys;
}

int preset_set_effect(struct preset_effect *effect, struct text key, struct text value,
                      struct problem *problem)
{
	struct key keys[EFFECT_KEYS_MAX];
	const int error = set(effect, keys, list_keys(effect, keys), key, value, problem);

	if (error == -ENOENT)
		word_list(problem, "slot");
	if (error == -ENOENT && effect->kind->needs_sample)
		word_list(problem, "file");
	return error;
}

static const char *format(const void *object, const struct key *key, struct numeral *room)
{
	return key->type->format(key, (const char *)object + key->offset, room);
}

static int write_lines(const void *object, const struct key *keys, size_t n_keys, FILE *out,
                       struct problem *problem)
{
	int error = 0;

	for (size_t i = 0; !error && i < n_keys; i++) {
		struct numeral room;
		const char *value = format(object, &keys[i], &room);

		if (*value)
			error = ini_write(out, keys[i].name, value, problem);
	}
	return error;
}

int preset_write_master(const struct preset_master *master, FILE *out, struct problem *problem)
{
	return write_lines(master, master_keys, COUNT_OF(master_keys), out, problem);
}

int preset_write_time(const struct preset_time *time, FILE *out, struct problem *problem)
{
	return write_lines(time, time_keys, COUNT_OF(time_keys), out, problem);
}

int preset_write_effect(const struct preset_effect *effect, FILE *out, struct problem *problem)
{
	struct key keys[EFFECT_KEYS_MAX];

	return write_lines(effect, keys, list_keys(effect, keys), out, problem);
}

int preset_write_room(const struct preset_room *room, FILE *out, struct problem *problem)
{
	return write_lines(room, room_keys, COUNT_OF(room_keys), out, problem);
}

int preset_write_strip(const struct strip *strip, FILE *out, struct problem *problem)
{
	return write_lines(strip, strip_keys, COUNT_OF(strip_keys), out, problem);
}

void preset_format_mapping(const struct mapping *mapping, char text[MAPPING_TEXT_SIZE])
{
	*text = '\0';
	for (size_t i = 0; i < COUNT_OF(mapping_keys); i++) {
		const struct key *key = &mapping_keys[i];
		const size_t used = strlen(text);
		struct numeral room, plain_room;
		const char *value = format(mapping, key, &room);

		if (strcmp(value, format(&(struct mapping){ 0 }, key, &plain_room)) != 0)
			snprintf(text + used, MAPPING_TEXT_SIZE - used, " %s=%s", key->name, value);
	}
}
