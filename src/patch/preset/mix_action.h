/* What a person asks of the mix in earshot top or on the web page, as OSC orders. A cog is muted or soloed
 * through a strip. */
#pragma once

#include "patch/preset/strip.h"

enum mix_verb { MIX_MUTE, MIX_SOLO, MIX_RESTORE, MIX_REMAP, MIX_SAVE };

struct mix_action {
	enum mix_verb verb;
	struct text type, source; /* without a source, the whole type */
	const char *argument;     /* the effect, or the preset's name */
};

struct mix_order {
	const char *address;
	const char *string[2]; /* its arguments, as far as they are not NULL */
	float number;          /* its argument, without any string */
};

/* Returns 0 or -errno. */
typedef int mix_order_sink(void *context, const struct mix_order *order, struct problem *problem);

/* Only a mute or a solo reads the strips, which may change as the orders are obeyed. Returns what the sink
 * does, or -ENOSPC if no strip is left. The outcome is put in words either way. */
int mix_action_apply(const struct mix_action *action, const struct strip strips[STRIPS_MAX],
                     mix_order_sink *send, void *context, struct problem *outcome);
