#include "dsp/motion.h"

#include "dsp/ramp.h"

/* In doublings: events crowd from 16 to 128 a second, and fuse from 700 to 4,000. */
#define CROWD_FROM 4.0F
#define CROWD_TO 7.0F
#define FUSION_FROM 9.5F
#define FUSION_TO 12.0F
#define FASTEST_RATE 65536.0F

#define SPEED_GLIDE_S 0.03F
#define POWER_GLIDE_S 0.004F
/* Short enough to speak at once, and long enough not to click. */
#define ATTACK_S 0.0012F
/* Longer, and a stall is blurred; shorter, and a random stream is rough. */
#define SHORTEST_PUFF_S 0.007F
/* A puff lasts this many mean gaps at most, so that the rhythm shows through. */
#define PUFF_GAPS 0.7F
#define QUIET_BREATH 0.002F

/* An outlier must beat the mean by this much, and also the peaks of about this long: a stream whose quality
 * is merely spread out does not ring all the time. */
#define ACCENT_MARGIN 0.12F
#define ACCENT_MEMORY_S 0.3F

static lanes force_of(lanes quality)
{
	const lanes root = 0.45F + 0.55F * quality;

	return root * root;
}

/* Goals change only with an event, so that a sound keeps its pitch and colour while it dies away. */
static void motion_steer(struct motion *motion, const struct effect_block *block, lanes_int was_quiet)
{
	lanes count = { 0 };
	lanes peak = { 0 };

#pragma GCC unroll 4
	for (int i = 0; i < BLOCK_FRAMES; i++) {
		count = lanes_max(count, block->count[i]);
		peak = lanes_max(peak, block->quality[i]);
	}
	const lanes speed = lanes_log2(lanes_clamp(block->rate, 1, FASTEST_RATE));
	const lanes power = lanes_mix(peak, block->mean_quality, lanes_rise(speed, CROWD_FROM, CROWD_TO));
	const lanes_int starts = was_quiet & (count > 0);

	motion->speed_goal = lanes_select(count > 0, speed, motion->speed_goal);
	motion->power_goal = lanes_select(count > 0, power, motion->power_goal);
	ramp_glide(&motion->speed, motion->speed_goal, SPEED_GLIDE_S, block->frame_s, starts);
	ramp_glide(&motion->power, motion->power_goal, POWER_GLIDE_S, block->frame_s, starts);
	motion->crowd = lanes_rise(motion->speed, CROWD_FROM, CROWD_TO);
	motion->fusion = lanes_rise(motion->speed, FUSION_FROM, FUSION_TO);
}

void motion_advance(struct motion *restrict motion, const struct effect_block *restrict block, float puff_s,
                    struct motion_block *restrict now)
{
	now->was_quiet = motion->puff < QUIET_BREATH;
	motion_steer(motion, block, now->was_quiet);

	const lanes decay_s =
		SHORTEST_PUFF_S + 1 / (1 / puff_s + lanes_exp2(motion->speed) * (1 / PUFF_GAPS));
	const lanes kept = lanes_decay(decay_s, block->frame_s);
	const lanes lag = lanes_decay(lanes_of(ATTACK_S), block->frame_s);
	const lanes shared_force = motion->crowd * force_of(block->mean_quality);
	const lanes own_share = 1 - motion->crowd;
	const lanes floor = block->mean_quality + ACCENT_MARGIN;
	const float forgotten = BLOCK_FRAMES * block->frame_s / ACCENT_MEMORY_S;
	lanes usual = lanes_max(floor, motion->usual_quality + (floor - motion->usual_quality) * forgotten);

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		const lanes_int hit = block->count[i] > 0;
		const lanes force = force_of(block->quality[i]);
		const lanes raised = lanes_max(usual, block->quality[i]);

		/* Raised to, never added to: a storm cannot pile up. */
		motion->puff =
			lanes_max(motion->puff * kept, lanes_where(hit, shared_force + own_share * force));
		motion->breath = motion->breath * lag + motion->puff * (1 - lag);
		now->strike[i] = lanes_where(hit, force);
		now->breath[i] = motion->breath;
		now->accent[i] = (raised - usual) * motion->crowd;
		usual = raised;
	}
	motion->usual_quality = usual;
}
