/* A counter's click: each event discharges into a small loudspeaker. */
#include "dsp/effect.h"

enum { DECAY, N_PARAMS };

static const struct effect_param params[N_PARAMS] = {
	[DECAY] = { "decay", "s", "how long a click lasts", 0.0002F, 0.005F, 0.0005F, true },
};

struct geiger {
	lanes charge, cone;
};

/* [process] */
static void geiger_render(void *state, const struct effect_block *block, lanes_bits *noise, lanes *out)
{
	struct geiger *geiger = state;
	const float leak = block->frame_s / block->param[DECAY];

	(void)noise;
	for (int i = 0; i < BLOCK_FRAMES; i++) {
		geiger->charge = lanes_select(block->count[i] > 0, 0.05F + 0.2F * block->quality[i],
		                              geiger->charge * (1 - leak));
		geiger->cone += (geiger->charge - geiger->cone) * leak;
		out[i] = geiger->charge - geiger->cone;
	}
}

const struct effect_kind effect_geiger = {
	.name = "geiger",
	.summary = "a dry click",
	.params = params,
	.n_params = N_PARAMS,
	.state_size = sizeof(struct geiger),
	.render = geiger_render,
};
