#include "server/control/control_state.h"

int control_state_follow(struct control_state *controls, struct problem *problem)
{
	struct server_state *state = controls->state;
	struct output *output = controls->output;
	const int error = output->follow ? output->follow(output, state->preset, problem) : 0;

	if (error)
		return error;
	live_engine_follow(state->live, state->preset);
	server_state_lock(state);
	router_remap(state->router);
	server_state_unlock(state);
	return 0;
}

void control_state_remove_effect(struct control_state *controls, int effect)
{
	server_state_lock_to_edit(controls->state);
	preset_remove_effect(controls->state->preset, effect);
	router_remap(controls->state->router);
	server_state_unlock(controls->state);
	control_state_follow(controls, &(struct problem){ 0 });
}

int control_state_follow_new(struct control_state *controls, int effect, struct problem *problem)
{
	const int error = control_state_follow(controls, problem);

	if (error)
		control_state_remove_effect(controls, effect);
	return error;
}

void control_state_update_meters(struct control_state *controls, int64_t now_ns)
{
	meters_update(&controls->meters, controls->state->live, now_ns);
	strip_watch_advance(&controls->strips, controls->state, now_ns);
	for (int slot = controls->n_slots_used; slot < EFFECTS_MAX; slot++)
		if (controls->state->preset->effect[slot].kind)
			controls->n_slots_used = slot + 1;
}
