#include "engine/surround.h"

#include "base/macros.h"

#include <math.h>
#include <string.h>

void surround_init(struct surround *surround, unsigned n_speakers, float block_s)
{
	surround->n_speakers = n_speakers;
	limiter_init(&surround->limiter, block_s);
}

/* Positions count speakers clockwise, from the last on the left. */
static lanes speaker_gain(unsigned speaker, unsigned n_speakers, lanes position)
{
	const unsigned own = speaker % 2 ? (n_speakers + speaker - 1) / 2 : (n_speakers - speaker) / 2 - 1;
	const lanes apart = lanes_abs(position - (float)own);
	const lanes distance = lanes_min(apart, lanes_abs((float)n_speakers - apart));

	return pan_law(lanes_max(1 - distance, lanes_of(0)));
}

static lanes *gather(struct surround *surround, unsigned speaker)
{
	if (!(surround->gathered_speakers >> speaker & 1)) {
		surround->gathered_speakers |= 1U << speaker;
		memset(surround->gathered[speaker], 0, sizeof(surround->gathered[speaker]));
	}
	return surround->gathered[speaker];
}

void surround_add_voices(struct surround *surround, struct surround_gains *gains,
                         const struct channel *channel, lanes level, lanes place,
                         const lanes out[BLOCK_FRAMES])
{
	const float n_speakers = (float)surround->n_speakers;
	const lanes position = channel->now.pan * (n_speakers - 1) + place * (n_speakers / 2);

	level *= channel->now.gain * (1 - channel->now.off_master);
	for (unsigned speaker = 0; speaker < surround->n_speakers; speaker++) {
		const lanes to = level * speaker_gain(speaker, surround->n_speakers, position);
		lanes gain = lanes_select(gains->is_set, gains->speaker[speaker], to);
		const lanes step = (to - gain) / (float)(BLOCK_FRAMES - channel->glide_from);

		gains->speaker[speaker] = to;
		if (!lanes_which((gain != 0) | (to != 0)))
			continue;

		lanes *sum = gather(surround, speaker);

		for (int i = 0; i < BLOCK_FRAMES; i++) {
			if (i >= channel->glide_from)
				gain += step;
			sum[i] += out[i] * gain;
		}
	}
	gains->is_set = ~(lanes_int){ 0 };
}

void surround_finish_block(struct surround *surround, const struct stereo_block *wet,
                           const struct channel *room)
{
	const unsigned n_pairs = surround->n_speakers / 2;
	struct stereo_block *newest = surround->block[surround->due];

	memset(newest, 0, n_pairs * sizeof(*newest));
	for (; surround->gathered_speakers; surround->gathered_speakers &= surround->gathered_speakers - 1) {
		const int speaker = __builtin_ctz(surround->gathered_speakers);

		for (int i = 0; i < BLOCK_FRAMES; i++) {
			const lanes voices = surround->gathered[speaker][i];

			newest[speaker / 2].side[speaker % 2][i] +=
				(voices[0] + voices[1]) + (voices[2] + voices[3]);
		}
	}
	for (unsigned pair = 0; wet && pair < n_pairs; pair++) {
		const float share = 1 / sqrtf((float)n_pairs);

		stereo_block_add_faded(
			&wet[pair], share * room->previous_gain * (1 - room->previous_off_master),
			share * room->now.gain * (1 - room->now.off_master), room->glide_from, &newest[pair]);
	}
	surround->due = (surround->due + 1) % COUNT_OF(surround->block);
	limiter_apply_linked(&surround->limiter, newest, surround->block[surround->due], n_pairs);
}

void surround_read(const struct surround *surround, size_t from, size_t n_frames,
                   float *const speaker[SPEAKERS_MAX], size_t to)
{
	for (unsigned i = 0; i < surround->n_speakers; i++)
		if (speaker[i])
			memcpy(speaker[i] + to, surround->block[surround->due][i / 2].side[i % 2] + from,
			       n_frames * sizeof(float));
}
