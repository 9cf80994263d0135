#include "patch/preset/mix_action.h"

#include <errno.h>

/* The cog's own; else a free one; else the last with both switches off; else -1. */
static int choose_strip(const struct strip strips[STRIPS_MAX], const char *pattern)
{
	int chosen = -1;

	for (int i = 0; i < STRIPS_MAX; i++) {
		if (!strcmp(strips[i].pin.pattern, pattern))
			return i;
		if (!strips[i].mute && !strips[i].solo && (chosen < 0 || !strip_is_free(&strips[chosen])))
			chosen = i;
	}
	return chosen;
}

static int toggle(const struct mix_action *action, const char *pattern, const struct strip strips[STRIPS_MAX],
                  mix_order_sink *send, void *context, struct problem *outcome)
{
	const bool is_mute = action->verb == MIX_MUTE;
	const char *control = is_mute ? "mute" : "solo";
	const unsigned holding = strips_holding(strips, action->type, action->source);
	const int chosen = choose_strip(strips, pattern);
	char address[32];
	bool was_on = false;
	int error = 0;

	for (int i = 0; !error && i < STRIPS_MAX; i++) {
		if (!(holding >> i & 1) || !(is_mute ? strips[i].mute : strips[i].solo))
			continue;
		was_on = true;
		snprintf(address, sizeof(address), "/cog/%d/%s", i + 1, control);
		error = send(context, &(struct mix_order){ .address = address, .number = 0 }, outcome);
	}
	if (was_on)
		return error ? error : problem_set(outcome, 0, "%s off: %s", control, pattern);
	if (chosen < 0)
		return problem_set(outcome, -ENOSPC, "all %d strips are muted or soloed", STRIPS_MAX);
	snprintf(address, sizeof(address), "/cog/%d/pin", chosen + 1);
	if (strcmp(strips[chosen].pin.pattern, pattern) != 0)
		error = send(context, &(struct mix_order){ .address = address, .string = { pattern } },
		             outcome);
	snprintf(address, sizeof(address), "/cog/%d/%s", chosen + 1, control);
	if (!error)
		error = send(context, &(struct mix_order){ .address = address, .number = 1 }, outcome);
	return error ? error : problem_set(outcome, 0, "%s on: %s", control, pattern);
}

int mix_action_apply(const struct mix_action *action, const struct strip strips[STRIPS_MAX],
                     mix_order_sink *send, void *context, struct problem *outcome)
{
	struct strip own;
	int error;

	if (action->verb == MIX_SAVE) {
		error = send(context, &(struct mix_order){ "/preset/save", { action->argument }, 0 },
		             outcome);
		return error ? error : problem_set(outcome, 0, "saved as %s", action->argument);
	}
	if (action->verb == MIX_RESTORE) {
		error = send(context, &(struct mix_order){ .address = "/cog/*/{mute,solo}" }, outcome);
		return error ? error : problem_set(outcome, 0, "no cog is muted or soloed");
	}
	strip_pin_cog(&own, action->type, action->source);
	if (action->verb != MIX_REMAP)
		return toggle(action, own.pin.pattern, strips, send, context, outcome);
	error = send(context, &(struct mix_order){ "/map", { own.pin.pattern, action->argument }, 0 },
	             outcome);
	return error ? error : problem_set(outcome, 0, "%s = %s", own.pin.pattern, action->argument);
}
