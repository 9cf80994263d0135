#include "patch/preset_keys.h"

#include "base/number.h"
#include "patch/ini.h"
#include "patch/tuning.h"
#include "patch/words.h"

#include <errno.h>

struct key {
	const char *name;
	int (*parse)(const struct key *key, struct text value, void *field, struct problem *problem);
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

static int parse_switch(const struct key *key, struct text value, void *field, struct problem *problem)
{
	static const char *const words[] = { "no", "yes", "off", "on", "false", "true", "0", "1" };

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (word_is(value, words[i])) {
			*(bool *)field = i % 2;
			return 0;
		}
	}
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
	return parse_choice(key, tuning_scales, value, field, problem);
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

static const struct key master_keys[] = {
	{ "db", parse_number, offsetof(struct preset_master, db), "dB", PRESET_DB_MIN, PRESET_DB_MAX },
	{ "mute", parse_switch, .offset = offsetof(struct preset_master, mute) },
	{ "root", parse_root, .offset = offsetof(struct preset_master, root) },
	{ "scale", parse_scale, .offset = offsetof(struct preset_master, scale) },
	{ "habituate", parse_number, offsetof(struct preset_master, habituate), "dB", 0, 60 },
};

static const struct key mapping_keys[] = {
	{ "ratio", parse_number, offsetof(struct mapping, ratio), "", 1, PRESET_RATIO_MAX },
	{ "db", parse_number, offsetof(struct mapping, db), "dB", PRESET_DB_MIN, PRESET_DB_MAX },
	{ "pitch", parse_number, offsetof(struct mapping, pitch), "semitones", -PRESET_PITCH_MAX,
	  PRESET_PITCH_MAX },
};

static const struct key effect_keys[] = {
	{ "kind", confirm_kind, .offset = offsetof(struct preset_effect, kind) },
	{ "db", parse_number, offsetof(struct preset_effect, db), "dB", PRESET_DB_MIN, PRESET_DB_MAX },
	{ "pan", parse_number, offsetof(struct preset_effect, pan), "", 0, 1 },
	{ "mute", parse_switch, .offset = offsetof(struct preset_effect, mute) },
	{ "solo", parse_switch, .offset = offsetof(struct preset_effect, solo) },
};

static int set(void *object, const struct key *keys, size_t n_keys, struct text name, struct text value,
               struct problem *problem)
{
	for (size_t i = 0; i < n_keys; i++)
		if (word_is(name, keys[i].name))
			return keys[i].parse(&keys[i], value, (char *)object + keys[i].offset, problem);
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

int preset_set_effect(struct preset_effect *effect, struct text key, struct text value,
                      struct problem *problem)
{
	struct key keys[COUNT_OF(effect_keys) + EFFECT_PARAMS_MAX];
	size_t n_keys = COUNT_OF(effect_keys);

	memcpy(keys, effect_keys, sizeof(effect_keys));
	for (size_t i = 0; i < effect->kind->n_params; i++) {
		const struct effect_param *param = &effect->kind->params[i];
		const size_t offset = offsetof(struct preset_effect, param) + i * sizeof(effect->param[0]);

		keys[n_keys++] = (struct key){ param->name, parse_number, offset,
			                       param->unit, param->min,   param->max };
	}

	const int error = set(effect, keys, n_keys, key, value, problem);

	if (error == -ENOENT && effect->kind->needs_sample)
		word_list(problem, "file");
	return error;
}
