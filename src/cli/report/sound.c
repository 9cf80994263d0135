#include "cli/report/sound.h"

#include "base/clock.h"
#include "base/macros.h"
#include "cli/report/clips.h"
#include "cli/report/mp3.h"

enum {
	/* For the last event to be heard. */
	TAIL_FRAMES = MP3_RATE / 2,
	/* Longer sound gets half the bit rate, so that the page can still be sent to somebody. */
	SHORT_S = 600,
	SHORT_KBIT_PER_S = 128,
};

struct sound {
	const struct score_render *rendering;
	struct problem *problem;
	int64_t frame, first_frame, end_frame;
	struct mp3 mp3;
	struct clips clips;
};

static int take_audio(void *context, const struct player_chunk *chunk)
{
	struct sound *sound = context;
	const int64_t start = MAX(sound->first_frame - sound->frame, 0);
	const int64_t end = MIN(sound->end_frame - sound->frame, (int64_t)chunk->n_frames);

	sound->frame += (int64_t)chunk->n_frames;
	if (start >= end)
		return 0;
	if (clips_add(&sound->clips, sound->rendering->preset, chunk, (size_t)start, (size_t)end))
		return report_lacks_memory(sound->problem);
	return mp3_write(&sound->mp3, chunk->master[0] + start, chunk->master[1] + start,
	                 (size_t)(end - start), sound->problem);
}

int sound_write(struct score_render *rendering, struct excerpt_range range, double seconds,
                struct blocks *blocks, FILE *json, struct problem *problem)
{
	struct sound sound = { .rendering = rendering, .problem = problem };

	range.lead_ns = score_render_lead_ns(rendering, &range);
	if (range.to_ns > score_outline(rendering->score)->last_ns)
		range.to_ns = INT64_MAX;
	sound.first_frame = range.lead_ns / NS_PER_S * MP3_RATE;
	sound.end_frame = sound.first_frame + llround(seconds * MP3_RATE) + TAIL_FRAMES;

	const struct score_render_output output = {
		.sample_rate = MP3_RATE,
		.with_stems = true,
		.end_frame = sound.end_frame,
		.take_audio = take_audio,
		.context = &sound,
	};
	int error =
		mp3_open(&sound.mp3, seconds > SHORT_S ? SHORT_KBIT_PER_S / 2 : SHORT_KBIT_PER_S, problem);

	if (!error)
		error = score_render_play(rendering, &range, &output, problem);
	fprintf(json, "{\"speed\":%.17g,\"clips\":", range.speed);
	if (!error)
		error = clips_store(&sound.clips, blocks, json, problem);
	fputs(",\"blocks\":", json);
	if (!error)
		error = mp3_store(&sound.mp3, blocks, json, problem);
	putc('}', json);
	clips_release(&sound.clips);
	mp3_release(&sound.mp3);
	return error;
}
