/* What OSC commands act on. Only the control thread uses it. */
#pragma once

#include "server/control/meters.h"
#include "server/control/midi_learn.h"
#include "server/control/preset_loader.h"
#include "server/control/strip_watch.h"
#include "server/output/output.h"
#include "server/state/live_memory.h"

#include <limits.h>

/* Hears how a load has ended: 0, or -errno and the problem. It may start another. */
struct load_callback {
	void (*call)(void *context, int error, struct problem *problem);
	void *context;
};

struct control_state {
	struct server_state *state;
	struct output *output;
	char preset_name[NAME_MAX + 1]; /* of the one last loaded or saved */
	char preset_origin[PATH_MAX];   /* its name or path, for reloading */
	struct preset_loader loader;
	struct load_request {
		struct load_callback done;
		char sample_effect[EFFECT_NAME_MAX + 1]; /* if it is a sample that loads, and no preset */
		bool becomes_current;
		bool is_exact;
		const char *const *maps;
		size_t n_maps;
	} load; /* while the loader is busy */
	struct next_preset {
		struct preset *preset; /* owned; NULL if none waits */
		struct load_request load;
		char path[PATH_MAX];
		int64_t due_ns; /* a time tag's; 0 if it waits for a bar */
	} next_preset;
	struct live_memory memory;
	struct meters meters;
	struct midi_learn learn;
	struct strip_watch strips;
	int n_slots_used; /* the highest that has had an effect, plus one */
};

/* [control] Brings the cogs, the sound, the ports and the routes into line with a preset that has changed.
 * Call it without the state's lock. If JACK has no room for a new effect's ports it returns -errno; the
 * caller then undoes its change and calls again. */
int control_state_follow(struct control_state *controls, struct problem *problem);

/* [control] The same after adding an effect, which it removes again if that fails. */
int control_state_follow_new(struct control_state *controls, int effect, struct problem *problem);
void control_state_remove_effect(struct control_state *controls, int effect);

/* [control] Brings the meters and the strips up to date. */
void control_state_update_meters(struct control_state *controls, int64_t now_ns);
