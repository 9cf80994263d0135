/* Turns the master into the packets that a page plays. All [web].
 *
 * A packet is little-endian: its number and the server's clock in seconds, as doubles, then 25 ms of 16-bit
 * stereo at 48 kHz, whatever JACK's rate is. */
#pragma once

#include "server/play/tap.h"
#include "server/web/web_feed.h"

#include <samplerate.h>

enum { WEB_SOUND_RATE = 48000, WEB_SOUND_PACKETS_PER_S = 40 };
enum { WEB_SOUND_FRAMES = WEB_SOUND_RATE / WEB_SOUND_PACKETS_PER_S };

struct web_sound {
	struct tap *tap;
	SRC_STATE *converter;
	unsigned sample_rate; /* of the latest block */
	size_t n_frames;
	float frame[WEB_SOUND_FRAMES][2];
};

/* Returns 0 or -ENOMEM, and is to be destroyed either way. */
int web_sound_init(struct web_sound *sound, struct tap *tap);
void web_sound_destroy(struct web_sound *sound);

/* The callback copies nothing while nobody listens. */
void web_sound_switch(struct web_sound *sound, bool is_on);

/* Adds the packets that are complete. */
void web_sound_read(struct web_sound *sound, struct web_feed *feed);
