#include "server/web_service/web_orders.h"

#include "patch/preset/mix_action.h"
#include "server/commands/osc_dispatch.h"

#include <errno.h>

static int dispatch(void *context, const struct mix_order *order, struct problem *problem)
{
	struct osc_request request = *(const struct osc_request *)context;
	lo_message arguments = lo_message_new();
	int error = !arguments;

	for (size_t i = 0; !error && i < COUNT_OF(order->string) && order->string[i]; i++)
		error = lo_message_add_string(arguments, order->string[i]);
	if (!error && !order->string[0])
		error = lo_message_add_float(arguments, order->number);
	if (error) {
		error = problem_set(problem, -ENOMEM, "out of memory");
	} else {
		const struct osc_message message = { order->address, lo_message_get_types(arguments),
			                             lo_message_get_argc(arguments), arguments };

		request.message = &message;
		request.problem = problem;
		error = osc_dispatch(&request);
	}
	if (arguments)
		lo_message_free(arguments);
	return error;
}

static int set_channel(struct osc_request *request, const struct web_query *order, struct problem *outcome)
{
	const struct preset *preset = request->controls->state->preset;
	const bool is_master = !*order->field[0];
	/* By its own name, so that the address is no pattern. */
	const int effect = is_master ? 0 : preset_find_effect(preset, text_of(order->field[0]), outcome);
	const char *control = order->field[1];
	char address[sizeof("/effect//solo") + EFFECT_NAME_MAX];

	if (effect < 0)
		return effect;
	if (is_master && !strcmp(control, "solo"))
		return problem_set(outcome, -EINVAL, "the master has no solo");

	const char *name = is_master ? "master" : preset->effect[effect].name;
	const float number = (float)CLAMP(order->number, -1e9, 1e9);

	snprintf(address, sizeof(address), "%s/%s/%.4s", is_master ? "" : "/effect", name, control);

	const int error =
		dispatch(request, &(struct mix_order){ .address = address, .number = number }, outcome);

	if (error)
		return error;
	if (!strcmp(control, "db"))
		return problem_set(outcome, 0, "%s at %.1f dB", name,
		                   is_master ? preset->master.db : preset->effect[effect].db);
	return problem_set(outcome, 0, "%s %s: %s", control, number != 0 ? "on" : "off", name);
}

int web_orders_obey(struct osc_service *osc, const struct web_query *order, struct load_callback on_loaded,
                    struct problem *outcome)
{
	static const enum mix_verb verbs[N_QUERY_KINDS] = { [QUERY_MUTE] = MIX_MUTE,
		                                            [QUERY_SOLO] = MIX_SOLO,
		                                            [QUERY_REMAP] = MIX_REMAP,
		                                            [QUERY_RESTORE] = MIX_RESTORE,
		                                            [QUERY_SAVE] = MIX_SAVE };
	struct osc_request request = { .controls = osc->controls,
		                       .feedback = &osc->feedback,
		                       .snapshots = &osc->snapshots,
		                       .is_from_tool = true,
		                       .peer = &(struct osc_peer){ .fd = -1 },
		                       .on_loaded = on_loaded };
	struct server_state *state = osc->controls->state;

	if (order->kind == QUERY_CHANNEL)
		return set_channel(&request, order, outcome);
	if (order->kind == QUERY_LOAD)
		return dispatch(&request, &(struct mix_order){ "/preset/load", { order->field[0] }, 0 },
		                outcome);

	const struct mix_action action = { verbs[order->kind], text_of(order->field[0]),
		                           text_of(order->field[1]),
		                           order->field[order->kind == QUERY_SAVE ? 0 : 2] };

	/* Only a lane shows the page what came of it. */
	if (state->lanes && order->kind <= QUERY_REMAP &&
	    MAX(action.type.length, action.source.length) <= WIRE_TEXT_MAX) {
		server_state_lock(state);
		lane_tally_name(state->lanes, action.type, action.source, text_of(""), true);
		server_state_unlock(state);
	}
	return mix_action_apply(&action, state->preset->strip, dispatch, &request, outcome);
}
