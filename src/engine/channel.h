/* One effect's controls, gliding to where they were last set so that moving one never clicks. */
#pragma once

#include "dsp/effect.h"
#include "engine/tempo.h"
#include "engine/tones.h"

/* The room has a channel too, with no kind and this one parameter. */
enum { ROOM_PARAM_DECAY };

struct channel_setting {
	const struct effect_kind *kind; /* NULL if there is no such effect */
	float gain;                     /* linear, with mute, solo and the master fader in it */
	float master_gain;              /* the master's part in that */
	float pan;                      /* 0 is left */
	float width;                    /* how far each voice wanders around that, from 0 to 1 */
	struct musical_key key;         /* of its steady tones */
	float send;                     /* the gain into the room, without the master fader */
	float off_master;               /* 1 for a stem that is only on its own ports */
	float param[EFFECT_PARAMS_MAX];
	struct grid_setting grid;
	const struct sample *sample; /* borrowed until it is replaced and engine_sounds_sample() is false */
};

struct channel {
	struct channel_setting wanted, now;
	float previous_gain, previous_send, previous_off_master; /* a block ago */
	struct channel_setting target;                           /* where wanted is fading to */
	unsigned fade_blocks;                                    /* until it is there */
	int set_on_frame;                                        /* of the coming block */
	int glide_from; /* the frame of this block at which its levels start to move */
	bool is_gliding;
	unsigned n_banks; /* sounding through it */
};

/* [process] Takes effect at once if the channel is silent. */
void channel_set(struct channel *channel, const struct channel_setting *setting);

/* [process] The same from a frame of the coming block on, and spread over that many blocks. Without a fade of
 * its own, it leaves the controls that it does not move to a fade that is under way. */
void channel_change(struct channel *channel, const struct channel_setting *setting, int frame,
                    unsigned fade_blocks);

/* [process] Once a block. */
void channel_glide(struct channel *channel, float block_s);
