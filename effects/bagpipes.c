/* A counter's click: each event discharges into a small loudspeaker. */
#include "dsp/effect.h"

enum { DECAY, N_PARAMS };

static const struct effect_param params[N_PARAMS] = {
	[DECAY] = { "decay", "s", "how long a click lasts", 0.0002F, 0.005F, 0.0005F, true },
};

struct bagpipes {
	lanes charge, cone;
};

/* [process] */
static void bagpipes_render(void *state, const struct effect_block *block, lanes_bits *noise, lanes *out)
{
	struct bagpipes *bagpipes = state;
	const float leak = block->frame_s / block->param[DECAY];

	(void)noise;
	for (int i = 0; i < BLOCK_FRAMES; i++) {
		bagpipes->charge = lanes_select(block->count[i] > 0, 0.05F + 0.2F * block->quality[i],
		                              bagpipes->charge * (1 - leak));
		bagpipes->cone += (bagpipes->charge - bagpipes->cone) * leak;
		out[i] = bagpipes->charge - bagpipes->cone;
	}
}

const struct effect_kind effect_bagpipes = {
	.name = "bagpipes",
	.summary = "a dry click",
	.params = params,
	.n_params = N_PARAMS,
	.state_size = sizeof(struct bagpipes),
	.render = bagpipes_render,
};
