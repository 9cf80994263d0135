#include "patch/preset/preset.h"

#include "base/words.h"
#include "patch/sample/sample.h"

#include <errno.h>
#include <stdlib.h>

/* One program alone is then at most 4 dB to one side. */
#define SPREAD_INITIAL 0.3F
#define ROOM_DECAY_INITIAL_S 0.8F

static void effect_init(struct preset_effect *effect, struct text name, const struct effect_kind *kind)
{
	*effect = (struct preset_effect){ .kind = kind, .pan = 0.5F };
	memcpy(effect->name, name.bytes, name.length);
	for (size_t i = 0; i < kind->n_params; i++)
		effect->param[i] = kind->params[i].initial;
}

struct preset *preset_new(void)
{
	struct preset *preset = calloc(1, sizeof(*preset));

	if (preset) {
		preset->master.spread = SPREAD_INITIAL;
		preset->master.room.decay_s = ROOM_DECAY_INITIAL_S;
		preset->master.time.tempo =
			(struct tempo_setting){ SYNC_INTERNAL, TEMPO_INITIAL, TEMPO_BEATS_INITIAL };
	}
	for (size_t i = 0, n = 0; preset && effect_kinds[i]; i++)
		if (!effect_kinds[i]->needs_sample)
			effect_init(&preset->effect[n++], text_of(effect_kinds[i]->name), effect_kinds[i]);
	return preset;
}

void preset_free(struct preset *preset)
{
	for (size_t i = 0; preset && i < EFFECTS_MAX; i++)
		sample_release(preset->effect[i].sample);
	free(preset);
}

void preset_effect_assign(struct preset_effect *to, const struct preset_effect *from)
{
	const struct sample *replaced = to->sample;

	*to = from ? *from : (struct preset_effect){ 0 };
	sample_hold(to->sample);
	sample_release(replaced);
}

static int refuse_without_file(struct text kind, struct problem *problem)
{
	for (size_t i = 0; effect_kinds[i]; i++)
		if (effect_kinds[i]->needs_sample && word_is(kind, effect_kinds[i]->name))
			return problem_set(problem, -ENODATA,
			                   "%s has no sound of its own: give a preset an [effect NAME] with "
			                   "\"kind = %s\" and \"file = PATH\", or run \"earshot ctl add NAME "
			                   "%s FILE\", and use that name",
			                   effect_kinds[i]->name, effect_kinds[i]->name,
			                   effect_kinds[i]->name);
	return 0;
}

static int index_of(const struct preset *preset, struct text name)
{
	for (int i = 0; i < EFFECTS_MAX; i++)
		if (preset->effect[i].kind && word_is(name, preset->effect[i].name))
			return i;
	return -ENOENT;
}

int preset_find_effect(const struct preset *preset, struct text name, struct problem *problem)
{
	const int index = index_of(preset, name);

	if (index >= 0)
		return index;
	if (refuse_without_file(name, problem))
		return -ENODATA;
	word_unknown(problem, "effect", name);
	for (int i = 0; i < EFFECTS_MAX; i++)
		if (preset->effect[i].kind)
			word_list(problem, preset->effect[i].name);
	return -ENOENT;
}

int preset_find_target(const struct preset *preset, struct text name, int *effect, struct problem *problem)
{
	if (word_is(name, "none")) {
		*effect = EFFECT_NONE;
		return 0;
	}

	const int found = preset_find_effect(preset, name, problem);

	if (found == -ENOENT)
		word_list(problem, "none");
	if (found >= 0)
		*effect = found;
	return MIN(found, 0);
}

void preset_remove_effect(struct preset *preset, int effect)
{
	struct rules *rules = &preset->rules;
	size_t n_kept = 0;

	for (size_t i = 0; i < rules->length; i++)
		if (rules->rule[i].mapping.effect != effect)
			rules->rule[n_kept++] = rules->rule[i];
	rules->length = n_kept;
	preset_effect_assign(&preset->effect[effect], NULL);
}

const char *preset_effect_name(const struct preset *preset, int effect)
{
	return effect == EFFECT_NONE ? "none" : preset->effect[effect].name;
}

const char *preset_room_name(const struct preset *preset)
{
	return index_of(preset, text_of("room")) < 0 ? "room" : "_room";
}

const struct effect_kind *preset_find_kind(struct text name, struct problem *problem)
{
	for (size_t i = 0; effect_kinds[i]; i++)
		if (word_is(name, effect_kinds[i]->name))
			return effect_kinds[i];
	word_unknown(problem, "kind", name);
	for (size_t i = 0; effect_kinds[i]; i++)
		word_list(problem, effect_kinds[i]->name);
	return NULL;
}

/* The name becomes part of JACK ports, OSC addresses and file names. */
static bool is_portable(struct text name)
{
	for (size_t i = 0; i < name.length; i++) {
		const uint32_t code = word_lower((unsigned char)name.bytes[i]);
		const bool is_joiner = code == '_' || code == '-';

		if (!(code >= 'a' && code <= 'z') && !(code >= '0' && code <= '9') && !(i && is_joiner))
			return false;
	}
	return name.length;
}

int preset_check_effect_name(struct text name, struct problem *problem)
{
	if (name.length > EFFECT_NAME_MAX)
		return problem_set(problem, -EINVAL,
		                   "the effect name \"%.*s\" is longer than the limit of %d characters",
		                   WORD_QUOTED(name), EFFECT_NAME_MAX);
	if (!is_portable(name))
		return problem_set(
			problem, -EINVAL,
			"the effect name \"%.*s\" must start with a-z or 0-9, and hold only those, _ and -",
			WORD_QUOTED(name));
	if (word_is(name, "out") || word_is(name, "none") || word_is(name, "master"))
		return problem_set(problem, -EINVAL, "the effect name \"%.*s\" is reserved",
		                   WORD_QUOTED(name));
	return 0;
}

int preset_declare_effect(struct preset *preset, struct text name, struct text kind, struct problem *problem)
{
	const int error = preset_check_effect_name(name, problem);

	if (error)
		return error;

	const struct effect_kind *found = preset_find_kind(kind, problem);
	const int taken = index_of(preset, name);

	if (!found)
		return -ENOENT;
	if (taken >= 0)
		return problem_set(problem, -EEXIST, "there is already an effect \"%s\", of the kind %s",
		                   preset->effect[taken].name, preset->effect[taken].kind->name);
	for (int i = 0; i < EFFECTS_MAX; i++) {
		if (!preset->effect[i].kind) {
			effect_init(&preset->effect[i], name, found);
			return i;
		}
	}
	return problem_set(problem, -ENOSPC, "too many effects: the limit is %d, with the built-in ones",
	                   EFFECTS_MAX);
}

int preset_add_effect(struct preset *preset, struct text name, struct text kind, struct problem *problem)
{
	const int error = refuse_without_file(kind, problem);

	return error ? error : preset_declare_effect(preset, name, kind, problem);
}

struct mapping preset_mapping(const struct preset *preset, struct text type, struct text source)
{
	const struct rule *rule = rules_match(&preset->rules, type, source);

	if (rule)
		return rule->mapping;
	for (int i = 0; i < EFFECTS_MAX; i++)
		if (preset->effect[i].kind)
			return (struct mapping){ .effect = i };
	return (struct mapping){ .effect = EFFECT_NONE };
}
