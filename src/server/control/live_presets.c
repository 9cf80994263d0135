#include "server/control/live_presets.h"

#include "patch/file/preset_file.h"
#include "patch/file/preset_path.h"
#include "patch/file/preset_save.h"
#include "patch/preset/preset_merge.h"
#include "server/play/live_timing.h"

void live_presets_set_current(struct control_state *controls, const char *name_or_path)
{
	const struct text name = text_shorten(preset_name_of(text_of(basename(name_or_path))), NAME_MAX);

	snprintf(controls->preset_name, sizeof(controls->preset_name), "%.*s", (int)name.length, name.bytes);
	snprintf(controls->preset_origin, sizeof(controls->preset_origin), "%s", name_or_path);
}

/* New effects come first, unused: JACK may refuse their ports, and the engine must know them before any cue.
 */
static int make_room(struct control_state *controls, const struct preset *next, struct problem *problem)
{
	struct preset_effect *live = controls->state->preset->effect;
	bool is_new[EFFECTS_MAX];
	bool has_new = false;

	for (int i = 0; i < EFFECTS_MAX; i++) {
		is_new[i] = next->effect[i].kind && !live[i].kind;
		has_new |= is_new[i];
	}
	if (!has_new)
		return 0;
	server_state_lock_to_edit(controls->state);
	for (int i = 0; i < EFFECTS_MAX; i++) {
		if (is_new[i]) {
			preset_effect_assign(&live[i], &next->effect[i]);
			live[i].solo = false;
		}
	}
	server_state_unlock(controls->state);

	const int error = control_state_follow(controls, problem);

	if (!error)
		return 0;
	server_state_lock_to_edit(controls->state);
	for (int i = 0; i < EFFECTS_MAX; i++)
		if (is_new[i])
			preset_effect_assign(&live[i], NULL);
	router_remap(controls->state->router);
	server_state_unlock(controls->state);
	control_state_follow(controls, &(struct problem){ 0 });
	return error;
}

/* Leaves the former effects in next, so that their samples are freed outside the lock. */
static void swap_in(struct server_state *state, struct preset *next)
{
	struct preset *live = state->preset;

	server_state_lock_to_edit(state);
	for (int i = 0; i < EFFECTS_MAX; i++) {
		const struct preset_effect former = live->effect[i];

		live->effect[i] = next->effect[i];
		next->effect[i] = former;
	}
	live->master = next->master;
	live->bindings = next->bindings;
	live->rules.length = next->rules.length;
	live->rules.may_give_units = next->rules.may_give_units;
	memcpy(live->rules.rule, next->rules.rule, next->rules.length * sizeof(struct rule));
	memcpy(live->strip, next->strip, sizeof(live->strip));
	router_remap(state->router);
	server_state_unlock(state);
}

int live_presets_play(struct control_state *controls, const struct preset *loaded,
                      const struct load_request *load, const struct live_timing *timing,
                      struct problem *problem)
{
	struct server_state *state = controls->state;
	const struct live_timing former = state->live->timing;
	struct preset *next;
	int error = preset_merge(&next, controls->state->preset, loaded, problem);

	if (!error && load->is_exact)
		error = preset_make_exact(next, loaded, problem);
	if (!error)
		error = make_room(controls, next, problem);
	if (!error && timing) {
		live_timing_set(state->live, state->preset, *timing);
		swap_in(state, next);
		live_timing_set(state->live, state->preset, former);
		error = control_state_follow(controls, problem);
	}
	if (!error && timing && load->is_exact && controls->output->prune_routes)
		controls->output->prune_routes(controls->output, controls->state->preset);
	preset_free(next);
	return error;
}

int live_presets_load(struct control_state *controls, struct text name, struct load_callback done,
                      struct problem *problem)
{
	char plain[PRESET_NAME_MAX + 1];
	char path[PATH_MAX];
	int error = preset_name_check(plain, name, problem);

	if (!error)
		error = preset_path_find(path, plain, problem);
	controls->load = (struct load_request){ .done = done, .becomes_current = true };
	return error ? error : preset_loader_start(&controls->loader, path, problem);
}

int live_presets_save(struct control_state *controls, struct text name, struct problem *problem)
{
	char plain[PRESET_NAME_MAX + 1];
	char path[PATH_MAX];
	int error = preset_name_check(plain, name, problem);

	if (!error)
		error = preset_path_of_users(path, plain, problem);
	if (!error)
		error = preset_save(controls->state->preset, path, PRESET_NAMES_SAMPLES, problem);
	if (!error)
		live_presets_set_current(controls, path);
	return error;
}

int live_presets_reload(struct control_state *controls, const char *const *maps, size_t n_maps,
                        struct load_callback done, struct problem *problem)
{
	char path[PATH_MAX];
	const int error = preset_locate(path, controls->preset_origin, problem);

	controls->load = (struct load_request){ .done = done, .maps = maps, .n_maps = n_maps };
	return error ? error : preset_loader_start(&controls->loader, path, problem);
}
