#include "server/web/web_sound.h"

#include "base/clock.h"
#include "base/macros.h"

#include <endian.h>
#include <errno.h>
#include <math.h>
#include <string.h>

/* Five seconds at 48 kHz, and a third of one at 192 kHz with JACK's shortest period. */
enum { TAP_RING_SIZE = 1 << 21 };

struct packet {
	uint64_t number, seconds;
	uint16_t frame[WEB_SOUND_FRAMES][2];
};

int web_sound_init(struct web_sound *sound, struct tap *tap)
{
	*sound = (struct web_sound){ .tap = tap, .converter = src_new(SRC_SINC_FASTEST, 2, &(int){ 0 }) };
	return sound->converter ? ring_init(&tap->blocks, sizeof(struct tap_block), TAP_RING_SIZE) : -ENOMEM;
}

void web_sound_destroy(struct web_sound *sound)
{
	if (sound->tap)
		sound->tap->is_on = false;
	if (sound->converter)
		src_delete(sound->converter);
}

void web_sound_switch(struct web_sound *sound, bool is_on)
{
	struct tap_block stale;

	if (is_on && !sound->tap->is_on) {
		while (ring_read(&sound->tap->blocks, &stale))
			continue;
		sound->n_frames = 0;
		sound->sample_rate = 0;
	}
	sound->tap->is_on = is_on;
}

static uint64_t encode_double(double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return htole64(bits);
}

static void add_packet(const struct web_sound *sound, struct web_feed *feed)
{
	struct web_message *message = web_message_new(sizeof(struct packet));
	struct packet packet;

	packet.number = encode_double((double)feed->end);
	packet.seconds = encode_double((double)clock_now_ns() / NS_PER_S);
	for (size_t i = 0; i < WEB_SOUND_FRAMES; i++)
		for (size_t side = 0; side < 2; side++) {
			const long sample = lrintf(sound->frame[i][side] * -INT16_MIN);

			packet.frame[i][side] = htole16((uint16_t)CLAMP(sample, INT16_MIN, INT16_MAX));
		}
	if (message)
		memcpy(web_message_bytes(message), &packet, sizeof(packet));
	web_feed_add(feed, message);
}

/* Fills the packet from that frame of the block on, and returns how many frames it used. */
static size_t take_frames(struct web_sound *sound, const struct tap_block *block, size_t from)
{
	const size_t room = WEB_SOUND_FRAMES - sound->n_frames;
	const size_t n_frames = block->n_frames - from;
	SRC_DATA data = { .data_in = block->frame[from],
		          .input_frames = (long)n_frames,
		          .data_out = sound->frame[sound->n_frames],
		          .output_frames = (long)room,
		          .src_ratio = (double)WEB_SOUND_RATE / block->sample_rate };

	if (block->sample_rate == WEB_SOUND_RATE) {
		memcpy(data.data_out, data.data_in, MIN(room, n_frames) * sizeof(block->frame[0]));
		sound->n_frames += MIN(room, n_frames);
		return MIN(room, n_frames);
	}
	if (src_process(sound->converter, &data))
		return n_frames;
	sound->n_frames += (size_t)data.output_frames_gen;
	return (size_t)data.input_frames_used;
}

void web_sound_read(struct web_sound *sound, struct web_feed *feed)
{
	struct ring *blocks = &sound->tap->blocks;
	struct tap_block block;

	for (size_t n = ring_length(blocks); n && ring_read(blocks, &block); n--) {
		if (block.sample_rate != sound->sample_rate)
			src_reset(sound->converter);
		sound->sample_rate = block.sample_rate;
		for (size_t from = 0; from < block.n_frames;) {
			from += take_frames(sound, &block, from);
			if (sound->n_frames == WEB_SOUND_FRAMES) {
				add_packet(sound, feed);
				sound->n_frames = 0;
			}
		}
	}
}
