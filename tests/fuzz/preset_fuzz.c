/* Any bytes give either a preset that is safe to play, or a message that names the file. */
#include "patch/file/preset_file.h"
#include "patch/file/preset_save.h"
#include "patch/preset/preset_keys.h"

#include <assert.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_effect(const struct preset_effect *effect)
{
	assert(effect->db >= PRESET_DB_MIN && effect->db <= PRESET_DB_MAX);
	assert(effect->kind->needs_sample == (effect->sample != NULL));
	assert(effect->pan >= 0 && effect->pan <= 1);
	for (size_t i = 0; i < effect->kind->n_params; i++)
		assert(effect->param[i] >= effect->kind->params[i].min &&
		       effect->param[i] <= effect->kind->params[i].max);
}

static void check_saving(const struct preset *preset)
{
	struct problem problem;
	struct preset *loaded;
	char *first, *second = NULL;

	if (preset_format(&first, preset, &problem))
		return;
	if (!preset_parse(&loaded, text_of(first), "fuzz.ini", &problem))
		preset_format(&second, loaded, &problem);
	assert(second && !strcmp(first, second));
	preset_free(loaded);
	free(first);
	free(second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct text text = { (const char *)data, size };
	struct problem problem;
	struct preset *preset;

	if (preset_parse(&preset, text, "fuzz.ini", &problem)) {
		assert(!preset && strstr(problem.text, "fuzz.ini:") == problem.text);
		return 0;
	}
	for (int i = 0; i < EFFECTS_MAX; i++)
		if (preset->effect[i].kind)
			check_effect(&preset->effect[i]);

	const int effect = preset_mapping(preset, text_shorten(text, 40), text_of("eu-1/api")).effect;

	assert(effect == EFFECT_NONE || preset->effect[effect].kind);
	check_saving(preset);
	preset_free(preset);
	return 0;
}
