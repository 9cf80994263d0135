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

enum { N_LEVELS = 5, N_FADED = N_LEVELS + EFFECT_PARAMS_MAX };

/* The levels, then the parameters. */
static float *faded(struct channel_setting *setting, int index)
{
	float *const levels[N_LEVELS] = { &setting->gain, &setting->pan, &setting->width, &setting->send,
		                          &setting->off_master };

	return index < N_LEVELS ? levels[index] : &setting->param[index - N_LEVELS];
}

void channel_change(struct channel *channel, const struct channel_setting *setting, int frame,
                    unsigned fade_blocks)
{
	/* Another kind's parameters mean other things. */
	const int n_faded = setting->kind == channel->wanted.kind ? N_FADED : N_LEVELS;
	struct channel_setting next = *setting;

	/* A new effect has nothing to fade from. */
	if (fade_blocks && (channel->wanted.kind || !setting->kind))
		channel->fade_blocks = fade_blocks;
	for (int i = 0; channel->fade_blocks && i < n_faded; i++)
		if (fade_blocks || *faded(&next, i) == *faded(&channel->target, i))
			*faded(&next, i) = *faded(&channel->wanted, i);
	/* The master must also silence what is fading out, whose gain is already set to 0. */
	if (!fade_blocks && setting->master_gain != channel->target.master_gain)
		next.gain = setting->gain;
	channel->target = *setting;
	channel->set_on_frame = frame;
	channel_set(channel, &next);
}

static void fade(struct channel *channel)
{
	for (int i = 0; i < N_FADED; i++) {
		float *value = faded(&channel->wanted, i);

		*value += (*faded(&channel->target, i) - *value) / (float)channel->fade_blocks;
	}
	if (!--channel->fade_blocks)
		channel->wanted = channel->target;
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
	if (channel->fade_blocks)
		fade(channel);
	channel->glide_from = channel->set_on_frame;
	channel->set_on_frame = 0;
	block_s *= (float)(BLOCK_FRAMES - channel->glide_from) / BLOCK_FRAMES;
	channel->is_gliding = approach(&now->gain, channel->wanted.gain, block_s / LEVEL_GLIDE_S);
	channel->is_gliding |= approach(&now->pan, channel->wanted.pan, block_s / LEVEL_GLIDE_S);
	channel->is_gliding |= approach(&now->send, channel->wanted.send, block_s / LEVEL_GLIDE_S);
	channel->is_gliding |=
		approach(&now->off_master, channel->wanted.off_master, block_s / LEVEL_GLIDE_S);
	for (int i = 0; i < EFFECT_PARAMS_MAX; i++)
		channel->is_gliding |=
			approach(&now->param[i], channel->wanted.param[i], block_s / EFFECT_PARAM_GLIDE_S);
	channel->is_gliding |= channel->fade_blocks || channel->glide_from;
}
