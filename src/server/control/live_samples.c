#include "server/control/live_samples.h"

#include "patch/file/preset_path.h"
#include "patch/sample/sample.h"

#include <errno.h>

int live_samples_load(struct control_state *controls, struct text effect, struct text file,
                      struct load_callback done, struct problem *problem)
{
	char path[PATH_MAX] = "";
	int error = preset_check_effect_name(effect, problem);

	if (!error && (!file.length || *file.bytes != '/'))
		error = preset_path_of_users(path, "", problem);
	if (error)
		return error;

	const size_t start = *path ? (size_t)(basename(path) - path) : 0;

	if (start + file.length >= sizeof(path))
		return problem_set(problem, -ENAMETOOLONG, "the path is too long");
	snprintf(path + start, sizeof(path) - start, "%.*s", (int)file.length, file.bytes);
	controls->load = (struct load_request){ .done = done };
	text_copy(controls->load.sample_effect, effect);
	return preset_loader_start_sample(&controls->loader, path, problem);
}

/* Returns its index, or -errno. */
static int find_or_declare(struct preset *preset, struct text name, struct problem *problem)
{
	const int effect = preset_find_effect(preset, name, problem);

	return effect >= 0 && preset->effect[effect].kind->needs_sample
	               ? effect
	               : preset_declare_effect(preset, name, text_of("sample"), problem);
}

int live_samples_finish(struct control_state *controls, struct problem *problem)
{
	struct server_state *state = controls->state;
	const struct sample *spare = controls->loader.sample;

	server_state_lock_to_edit(state);

	const int effect = find_or_declare(state->preset, text_of(controls->load.sample_effect), problem);

	if (effect >= 0) {
		spare = state->preset->effect[effect].sample;
		state->preset->effect[effect].sample = controls->loader.sample;
	}
	server_state_unlock(state);

	const bool is_new = !spare;

	sample_release(spare);
	if (effect < 0)
		return effect;
	return is_new ? control_state_follow_new(controls, effect, problem)
	              : control_state_follow(controls, problem);
}
