/* A counter's click: each event discharges into a small loudspeaker. */
#include "dsp/effect.h"

enum { DECAY, N_PARAMS };

static const struct effect_param params[N_PARAMS] = {
	[DECAY] = { "decay", "s", "how long a click lasts", 0.0002F, 0.005F, 0.0005F, true },
};

struct whistle {
	lanes charge, cone;
};

/* [process] */
static void whistle_render(void *state, const struct effect_block *block, lanes_bits *noise, lanes *out)
{
	struct whistle *whistle = state;
	const float leak = block->frame_s / block->param[DECAY];

	(void)noise;
	for (int i = 0; i < BLOCK_FRAMES; i++) {
		whistle->charge = lanes_select(block->count[i] > 0, 0.05F + 0.2F * block->quality[i],
		                              whistle->charge * (1 - leak));
		whistle->cone += (whistle->charge - whistle->cone) * leak;
		out[i] = whistle->charge - whistle->cone;
	}
}

const struct effect_kind effect_whistle = {
	.name = "whistle",
	.summary = "a dry click",
	.params = params,
	.n_params = N_PARAMS,
	.state_size = sizeof(struct whistle),
	.render = whistle_render,
};
