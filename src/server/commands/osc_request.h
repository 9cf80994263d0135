/* A message on its way to being obeyed, and the commands that obey. All are [control]. */
#pragma once

#include "insight/surprises.h"
#include "osc/message.h"
#include "osc/peer.h"
#include "server/commands/snapshots.h"
#include "server/control/feedback.h"

struct osc_request {
	struct control_state *controls;
	struct feedback *feedback;
	struct snapshots *snapshots;
	uint16_t reply_port; /* or 0 */
	bool is_from_tool;   /* and not from a controller that shows what it sets */
	const struct osc_message *message;
	const struct osc_peer *peer;
	struct problem *problem;
	struct load_callback on_loaded; /* for a command that starts the loader */
};

/* Reads a trigger. Returns 1 for a press, 0 for a release, or -EINVAL. */
int osc_press(const struct osc_request *request);

/* Returns 0, or -E2BIG for an address that is too long or a pattern that is too costly. */
int osc_check_pattern(struct text pattern, struct problem *problem);

/* Takes the state's lock. */
void osc_find_surprises(struct server_state *state, struct surprises *surprises, int64_t now_ns);

/* With the state locked: a cog's unit, and its usual median and 99th percentile. */
void osc_add_usual(lo_message reply, const struct watched *cog);

/* Each returns 0, or -errno having changed nothing. */
int osc_set(const struct osc_request *request);
int osc_get(const struct osc_request *request);
int osc_get_text(const struct osc_request *request);
int osc_subscribe(const struct osc_request *request);
int osc_unsubscribe(const struct osc_request *request);
int osc_add(const struct osc_request *request);
int osc_remove(const struct osc_request *request);
int osc_map_named(const struct osc_request *request, struct text rule);
int osc_map(const struct osc_request *request);
int osc_unmap(const struct osc_request *request);
int osc_route(const struct osc_request *request);
int osc_unroute(const struct osc_request *request);
int osc_routes(const struct osc_request *request);
int osc_rules(const struct osc_request *request);
int osc_midi_learn(const struct osc_request *request);
int osc_midi_cancel(const struct osc_request *request);
int osc_midi_bind(const struct osc_request *request);
int osc_midi_forget(const struct osc_request *request);
int osc_midi_bindings(const struct osc_request *request);
int osc_top(const struct osc_request *request);
int osc_top_usual(const struct osc_request *request);
int osc_what(const struct osc_request *request);
int osc_what_peers(const struct osc_request *request);
int osc_what_unseen(const struct osc_request *request);
int osc_what_heaviest(const struct osc_request *request);
int osc_what_heaviest_usual(const struct osc_request *request);
int osc_what_snapshot(const struct osc_request *request);
int osc_what_changes(const struct osc_request *request);
int osc_what_surprises(const struct osc_request *request);
int osc_keep(const struct osc_request *request);
int osc_keep_read(const struct osc_request *request);
int osc_keep_close(const struct osc_request *request);
int osc_stats(const struct osc_request *request);
int osc_stats_cogs(const struct osc_request *request);
int osc_preset_load(const struct osc_request *request);
int osc_preset_exact(const struct osc_request *request);
int osc_preset_exact_named(const struct osc_request *request, struct text name);
int osc_preset_save(const struct osc_request *request);
int osc_preset_load_named(const struct osc_request *request, struct text name);
int osc_preset_save_named(const struct osc_request *request, struct text name);
