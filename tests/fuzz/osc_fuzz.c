/* Any OSC, one datagram after another, leaves a preset that is safe to play. */
#include "server/commands/osc_service.h"
#include "server/control/live_presets.h"
#include "server/control/preset_change.h"
#include "tests/unit/live_path.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_preset(const struct preset *preset)
{
	for (size_t i = 0; i < preset->rules.length; i++) {
		const int effect = preset->rules.rule[i].mapping.effect;

		assert(effect == EFFECT_NONE || preset->effect[effect].kind);
	}
	for (const struct preset_effect *at = preset->effect; at < preset->effect + EFFECTS_MAX; at++) {
		assert(isfinite(at->db) && at->pan >= 0 && at->pan <= 1);
		for (size_t i = 0; at->kind && i < at->kind->n_params; i++)
			assert(at->param[i] >= at->kind->params[i].min &&
			       at->param[i] <= at->kind->params[i].max);
	}
}

/* A recording would miss an edit that was not counted. */
static void check_edits_are_counted(const struct server_state *state)
{
	static unsigned char seen[sizeof(struct preset)];
	static uint64_t n_edits = UINT64_MAX;

	if (n_edits != state->n_preset_edits)
		memcpy(seen, state->preset, sizeof(seen));
	n_edits = state->n_preset_edits;
	assert(!memcmp(seen, (const void *)state->preset, sizeof(seen)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct output output;
	static struct control_state controls = { .output = &output };
	static struct osc_service service = { .controls = &controls };
	static int64_t now_ns = 1000 * NS_PER_S;
	/* Without a socket, replies go nowhere. */
	const struct osc_peer peer = { .fd = -1, .endpoint.v4.sin_family = AF_INET };
	float audio[2][BLOCK_FRAMES];

	if (!controls.state) {
		/* Nothing can be saved below this. */
		setenv("XDG_CONFIG_HOME", "/dev/null", 1);
		controls.state = live_path_new();
	}
	now_ns += NS_PER_MS;
	live_path_receive(controls.state, FORMAT_EARSHOT, (const uint8_t[8]){ 0 }, 8, now_ns);
	osc_service_receive(&service, (struct osc_packet){ data, size }, &peer, now_ns);
	osc_service_advance(&service, now_ns, now_ns);
	while (controls.loader.is_busy)
		preset_change_tend(&controls);
	live_engine_follow(controls.state->live, controls.state->preset);
	process_period(controls.state->live, now_ns, BLOCK_FRAMES,
	               &(struct mixer_outputs){ .master = { audio[0], audio[1] } });
	assert(fabsf(audio[0][0]) < 0.9F);
	check_preset(controls.state->preset);
	check_edits_are_counted(controls.state);
	return 0;
}
