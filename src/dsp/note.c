#include "dsp/note.h"

#include "dsp/ramp.h"

/* Wide enough to forgive an error in the rate, and narrow enough to sound like a note and not a buzz. */
#define PIPE_Q 5.0F
/* A random stream's evenness is about 0.4, and a timer's above 0.9. */
#define EVEN_FROM 0.65F
#define EVEN_TO 0.85F
#define EVENNESS_EVENTS 20.0F
#define SHARE_GLIDE_S 0.02F
/* What is left of the effect: enough to know it by, and its quality. */
#define EFFECT_KEPT 0.3F

/* In doublings: the note comes in from 60 to 130 events a second, and leaves from 1,500 to 3,000. */
static lanes audible_share(lanes speed)
{
	return lanes_rise(speed, 5.9F, 7) * (1 - lanes_rise(speed, 10.55F, 11.55F));
}

void note_blend(struct note *restrict note, const struct motion *motion, const struct motion_block *now,
                float frame_s, float level, lanes out[restrict BLOCK_FRAMES])
{
	const lanes hz = lanes_exp2(lanes_clamp(motion->speed, 5, 12));
	const struct filter_tuning pipe = filter_tune(hz, lanes_of(PIPE_Q), frame_s);
	/* Each blow is softened, or its harmonics would fizz up to the Nyquist frequency. */
	const lanes softness = lanes_decay(1 / (2 * DSP_TAU * hz), frame_s);
	const lanes blow = level * (1 - softness) / (2 * frame_s * hz);
	const lanes goal = lanes_rise(note->evenness, EVEN_FROM, EVEN_TO) * audible_share(motion->speed);
	const lanes glided = note->share + (goal - note->share) * (BLOCK_FRAMES * frame_s / SHARE_GLIDE_S);
	struct ramp shares = ramp_to(&note->share, glided, (lanes_int){ 0 });

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		const lanes_int hit = now->strike[i] > 0;
		const lanes periods = note->idle_s * hz;
		const lanes error = 2 * lanes_abs(periods - 1);
		const lanes on_time = lanes_where(error < 1, 1 - error);
		const lanes share = ramp_next(&shares);
		/* Early events do not count, so that a sudden flood cannot overblow the pipe. */
		const lanes in = lanes_where(hit & (periods > 0.5F), share * blow * now->breath[i]);

		note->evenness += lanes_where(hit, (on_time - note->evenness) * (1 / EVENNESS_EVENTS));
		note->idle_s = lanes_where(~hit, note->idle_s) + frame_s;
		note->blow = note->blow * softness + in;
		out[i] = out[i] * (1 - (1 - EFFECT_KEPT) * share) +
		         filter_next(&note->pipe, &pipe, note->blow).band;
	}
}
