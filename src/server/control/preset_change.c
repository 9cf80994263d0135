#include "server/control/preset_change.h"

#include "base/report.h"
#include "patch/preset/preset_map.h"
#include "server/control/live_presets.h"
#include "server/control/live_samples.h"
#include "server/play/live_timing.h"

static void forget(struct next_preset *next)
{
	preset_free(next->preset);
	next->preset = NULL;
}

/* Frame 0 means at once. */
static int play(struct control_state *controls, int64_t frame, struct problem *problem)
{
	struct next_preset *next = &controls->next_preset;
	struct server_state *state = controls->state;
	const struct live_timing former = state->live->timing;
	const float fade_s = MAX(state->preset->master.time.fade_s, next->preset->master.time.fade_s);
	/* The time of a bundle that is being obeyed comes first. */
	const struct live_timing timing = { former.due_ns, MAX(frame, former.frame),
		                            next->load.becomes_current ? fade_s : 0 };
	const int error = live_presets_play(controls, next->preset, &next->load, &timing, problem);

	if (!error && next->load.becomes_current)
		live_presets_set_current(controls, next->path);
	if (!error)
		state->unrecorded_fade_s = timing.fade_s;
	forget(next);
	return error;
}

/* Takes over the loader's preset, in place of any that waits for its bar, and answers the load request. One
 * with a time tag is answered only once it plays, and keeps the loader busy, so that its bundle stays in
 * order. */
static void begin(struct control_state *controls)
{
	struct preset_loader *loader = &controls->loader;
	struct next_preset *next = &controls->next_preset;
	const struct load_request load = controls->load;
	const int64_t due_ns = controls->state->live->timing.due_ns;
	const bool is_on_bar = load.becomes_current && (controls->state->preset->master.time.is_on_bar ||
	                                                loader->preset->master.time.is_on_bar);
	struct problem problem = { "" };
	/* Its ports take time, and a refusal has to reach whoever asked. */
	int error =
		due_ns || is_on_bar ? live_presets_play(controls, loader->preset, &load, NULL, &problem) : 0;

	if (error) {
		preset_free(loader->preset);
	} else {
		forget(next);
		*next = (struct next_preset){ .preset = loader->preset, .load = load, .due_ns = due_ns };
		memcpy(next->path, loader->path, sizeof(next->path));
		if (!due_ns && !is_on_bar)
			error = play(controls, 0, &problem);
	}
	loader->is_busy = !error && due_ns;
	if (!loader->is_busy)
		load.done.call(load.done.context, error, &problem);
}

/* Plays the preset that waits, if its time has come. Returns whether it still keeps the loader busy. */
static bool play_if_due(struct control_state *controls)
{
	const struct next_preset *next = &controls->next_preset;
	const struct live_engine *live = controls->state->live;
	struct problem problem = { "" };
	int64_t frame = 0;

	if (!next->preset)
		return false;
	if (!next->due_ns) {
		if (live_timing_is_bar_near(live, clock_now_ns(), &frame) && play(controls, frame, &problem))
			report("the preset was not loaded: %s", problem.text);
		return false;
	}
	if (clock_now_ns() < next->due_ns - live_timing_lead_ns(live))
		return true;

	const struct load_callback done = next->load.done;
	const int error = play(controls, 0, &problem);

	controls->loader.is_busy = false;
	done.call(done.context, error, &problem);
	return false;
}

void preset_change_tend(struct control_state *controls)
{
	struct preset_loader *loader = &controls->loader;
	const struct load_request *load = &controls->load;

	if (play_if_due(controls) || !preset_loader_collect(loader))
		return;

	struct problem problem = loader->problem;
	int error = loader->error;

	if (*load->sample_effect) {
		error = error ? error : live_samples_finish(controls, &problem);
		load->done.call(load->done.context, error, &problem);
		return;
	}
	for (size_t i = 0; !error && i < load->n_maps; i++)
		error = preset_map_option(loader->preset, load->maps[i], &problem);
	if (!error) {
		begin(controls);
		return;
	}
	preset_free(loader->preset);
	load->done.call(load->done.context, error, &problem);
}
