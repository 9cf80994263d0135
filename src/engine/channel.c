#include "engine/channel.h"

#include <math.h>
#include <string.h>

/* Quick enough to play, and slow enough to smooth the steps of a tablet's fader. */
#define LEVEL_GLIDE_S 0.012F

void channel_set(struct channel *channel, const struct channel_setting *setting)
{
	channel->wanted = *setting;
	channel->is_gliding = true;
	if (!channel->n_banks) {
		channel->now = *setting;
	} else if (setting->kind != channel->now.kind || setting->sample != channel->now.sample) {
		channel->now.sample = setting->sample;
		channel->now.kind = setting->kind;
		memcpy(channel->now.param, setting->param, sizeof(setting->param));
	}
}

/* Returns whether it had further to go. */
static bool approach(float *value, float target, float share)
{
	const float gap = target - *value;

	*value = fabsf(gap) > 1e-4F * fabsf(target) + 1e-7F ? *value + gap * share : target;
	return gap != 0;
}

void channel_glide(struct channel *channel, float block_s)
{
	struct channel_setting *now = &channel->now;

	channel->previous_gain = now->gain;
	channel->previous_send = now->send;
	channel->previous_off_master = now->off_master;
	if (!channel->is_gliding)
		return;
	channel->is_gliding = approach(&now->gain, channel->wanted.gain, block_s / LEVEL_GLIDE_S);
	channel->is_gliding |= approach(&now->pan, channel->wanted.pan, block_s / LEVEL_GLIDE_S);
	channel->is_gliding |= approach(&now->send, channel->wanted.send, block_s / LEVEL_GLIDE_S);
	channel->is_gliding |=
		approach(&now->off_master, channel->wanted.off_master, block_s / LEVEL_GLIDE_S);
	for (int i = 0; i < EFFECT_PARAMS_MAX; i++)
		channel->is_gliding |=
			approach(&now->param[i], channel->wanted.param[i], block_s / EFFECT_PARAM_GLIDE_S);
}
