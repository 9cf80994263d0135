#include "cli/report/clips.h"

#include "base/macros.h"
#include "cli/report/mp3.h"

#include <errno.h>
#include <stdlib.h>

/* -70 dBFS. */
#define AUDIBLE 3e-4F
/* Stems do not pass the limiter. */
#define PEAK_MAX 0.89F

enum { CLIP_FRAMES = 3 * MP3_RATE, FADE_FRAMES = MP3_RATE / 20, CLIP_KBIT_PER_S = 96 };

struct clip {
	char effect[EFFECT_NAME_MAX + 1];
	const char *description;
	size_t n_frames, n_audible;
	size_t audible_end;
	float peak;
	float channel[2][CLIP_FRAMES];
};

void clips_release(struct clips *clips)
{
	for (size_t i = 0; i < EFFECTS_MAX; i++) {
		free(clips->best[i]);
		free(clips->latest[i]);
	}
}

/* Of two that are about as full the earlier stays, as it is the likelier to be the usual sound. */
static void end_latest(struct clips *clips, size_t slot)
{
	struct clip *latest = clips->latest[slot], *best = clips->best[slot];

	if (latest && latest->n_frames &&
	    (!best || latest->n_audible > best->n_audible + best->n_audible / 4)) {
		clips->best[slot] = latest;
		clips->latest[slot] = best;
	}
	if (clips->latest[slot])
		clips->latest[slot]->n_frames = 0;
}

static float peak_of(const float *const stem[2], size_t start, size_t end)
{
	float peak = 0;

	for (size_t i = start; i < end; i++)
		peak = MAX(peak, MAX(fabsf(stem[0][i]), fabsf(stem[1][i])));
	return peak;
}

static void begin(struct clip *clip, const struct preset_effect *effect)
{
	memcpy(clip->effect, effect->name, sizeof(clip->effect));
	clip->description = effect->kind->description;
	clip->n_audible = 0;
	clip->peak = 0;
}

int clips_add(struct clips *clips, const struct preset *preset, const struct player_chunk *chunk,
              size_t start, size_t end)
{
	for (size_t slot = 0; slot < EFFECTS_MAX; slot++) {
		if (!chunk->stem[slot][0] || !preset->effect[slot].kind)
			continue;

		const float peak = peak_of(chunk->stem[slot], start, end);
		struct clip *clip = clips->latest[slot];

		if (!clip || !clip->n_frames) {
			if (peak < AUDIBLE)
				continue;
			if (!clip && !(clip = clips->latest[slot] = calloc(1, sizeof(*clip))))
				return -ENOMEM;
			begin(clip, &preset->effect[slot]);
		}

		const size_t length = MIN(end - start, CLIP_FRAMES - clip->n_frames);

		for (int side = 0; side < 2; side++)
			memcpy(clip->channel[side] + clip->n_frames, chunk->stem[slot][side] + start,
			       length * sizeof(float));
		clip->n_frames += length;
		clip->peak = MAX(clip->peak, peak);
		if (peak >= AUDIBLE) {
			clip->n_audible += length;
			clip->audible_end = clip->n_frames;
		}
		if (clip->n_frames == CLIP_FRAMES)
			end_latest(clips, slot);
	}
	return 0;
}

static int store(struct clip *clip, struct blocks *blocks, FILE *json, struct problem *problem)
{
	const size_t n_frames = MIN(clip->n_frames, clip->audible_end + MP3_RATE / 2);
	const float gain = MIN(PEAK_MAX / clip->peak, 1);
	struct mp3 mp3 = { 0 };

	for (size_t i = 0; i < n_frames; i++)
		for (int side = 0; side < 2; side++)
			clip->channel[side][i] *= gain * MIN((float)(n_frames - i) / FADE_FRAMES, 1);
	fputs("{\"effect\":", json);
	text_write_json(text_of(clip->effect), json);
	fputs(",\"description\":", json);
	text_write_json(text_of(clip->description), json);
	fputs(",\"blocks\":", json);

	int error = mp3_open(&mp3, CLIP_KBIT_PER_S, problem);

	if (!error)
		error = mp3_write(&mp3, clip->channel[0], clip->channel[1], n_frames, problem);
	if (!error)
		error = mp3_store(&mp3, blocks, json, problem);
	putc('}', json);
	mp3_release(&mp3);
	return error;
}

/* An effect may have had another slot in another of a recording's mixes. */
static bool is_repeated(const struct clips *clips, size_t slot)
{
	for (size_t i = 0; i < slot; i++)
		if (clips->best[i] && !strcmp(clips->best[i]->effect, clips->best[slot]->effect))
			return true;
	return false;
}

int clips_store(struct clips *clips, struct blocks *blocks, FILE *json, struct problem *problem)
{
	const char *comma = "";
	int error = 0;

	putc('[', json);
	for (size_t slot = 0; slot < EFFECTS_MAX && !error; slot++) {
		end_latest(clips, slot);
		if (!clips->best[slot] || is_repeated(clips, slot))
			continue;
		fputs(comma, json);
		comma = ",";
		error = store(clips->best[slot], blocks, json, problem);
	}
	putc(']', json);
	return error;
}
