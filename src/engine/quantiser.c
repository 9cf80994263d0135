#include "engine/quantiser.h"

#include "dsp/limiter.h"

#include <math.h>

/* A clock that has moved by less than this was corrected, and no line is skipped or played twice for it. */
enum { CORRECTION_FRAMES_MAX = 512 };

void quantiser_set_grid(struct quantiser *quantiser, unsigned effect, struct grid_setting grid)
{
	quantiser->grid[effect] = grid;
	quantiser->lines.quantised &= ~(UINT64_C(1) << effect);
	quantiser->lines.quantised |= (uint64_t)(grid.division != GRID_OFF) << effect;
}

/* Gives each frame of the block the effects that have a line on it, and returns them all. */
static uint64_t find_lines(struct quantiser *quantiser, const struct beat_clock *clock, int64_t frame,
                           uint64_t effects_on[BLOCK_FRAMES])
{
	/* From half a frame early, so that truncating gives the nearest frame. */
	const double start = beat_clock_bars_at(clock, (double)frame - 0.5);
	const double end = beat_clock_bars_at(clock, (double)frame + BLOCK_FRAMES - 0.5);
	const bool has_jumped =
		fabs(start - quantiser->reached_bars) > CORRECTION_FRAMES_MAX * clock->bars_per_frame;
	const double from = has_jumped ? start : quantiser->reached_bars;
	uint64_t found = 0;

	quantiser->reached_bars = MAX(from, end);
	for (uint64_t left = clock->is_waiting ? 0 : quantiser->lines.quantised; left; left &= left - 1) {
		const int effect = __builtin_ctzll(left);
		const double line = beat_clock_next_line(clock, quantiser->grid[effect], from);

		/* At no playable tempo has a block a second line. */
		if (line < end) {
			const double offset = (line - start) / clock->bars_per_frame;

			effects_on[(int)CLAMP(offset, 0, BLOCK_FRAMES - 1)] |= UINT64_C(1) << effect;
			found |= UINT64_C(1) << effect;
		}
	}
	return found;
}

static void log_lines(struct grid_lines *lines, int64_t frame, const uint64_t effects_on[BLOCK_FRAMES])
{
	for (int i = 0; i < BLOCK_FRAMES; i++)
		if (effects_on[i])
			lines->line[lines->n_lines++ % GRID_LINES_KEPT] =
				(struct grid_line){ frame + i + LIMITER_FRAMES, effects_on[i] };
}

/* Takes over the voice's events on some frames of the block, leaving those frames unstruck. */
static void hold(struct held_events *held, struct voice *voice, int from, int to, double tick_quality)
{
	const double n_frames = to - from;

	for (int i = from; voice->struck_frames && i < to; i++) {
		held->count += voice->frame[i].count;
		held->quality_sum += voice->frame[i].count * tick_quality;
		held->peak = MAX(held->peak, voice->frame[i].quality);
		voice->frame[i] = (struct voice_frame){ 0 };
	}
	if (voice->density && from < to) {
		held->count += n_frames * (double)voice->density / VOICE_UNIT;
		held->quality_sum += n_frames * (double)voice->quality_density / VOICE_UNIT;
		held->peak =
			MAX(held->peak, (float)((double)voice->quality_density / (double)voice->density));
	}
}

static void strike(const struct held_events *held, struct voice *voice, int frame)
{
	const double count = CLAMP(round(held->count), 1, VOICE_FRAME_COUNT_MAX);

	voice_strike(voice, (unsigned)frame, (uint64_t)count, (float)(held->quality_sum / held->count));
	voice->frame[frame].quality = MAX(voice->frame[frame].quality, held->peak);
}

static double mean_tick_quality(const struct voice *voice)
{
	double count = 0;

	for (uint32_t frames = voice->struck_frames; frames; frames &= frames - 1)
		count += voice->frame[__builtin_ctz(frames)].count;
	return count > 0 ? (double)voice->quality_sum / VOICE_UNIT / count : 0;
}

/* line is a frame of the block, or -1. Returns whether the voice was struck. */
static bool quantise(struct held_events *held, struct voice *voice, int line)
{
	const double tick_quality = mean_tick_quality(voice);
	struct held_events due = { 0 };

	if (line >= 0) {
		hold(held, voice, 0, line + 1, tick_quality);
		due = *held;
		*held = (struct held_events){ 0 };
	}
	hold(held, voice, line + 1, BLOCK_FRAMES, tick_quality);
	voice->struck_frames = 0;
	voice->quality_sum = 0;
	held->density = voice->density;
	voice->density = 0;
	if (line >= 0 && due.count > 0)
		strike(&due, voice, line);
	return due.count > 0;
}

static int frame_of_line(const uint64_t effects_on[BLOCK_FRAMES], uint64_t effect_bit)
{
	int frame = 0;

	while (!(effects_on[frame] & effect_bit))
		frame++;
	return frame;
}

bool quantiser_begin_block(struct quantiser *quantiser, const struct beat_clock *clock, int64_t frame,
                           struct voice *voices, size_t n_voices)
{
	uint64_t effects_on[BLOCK_FRAMES] = { 0 };
	const uint64_t with_line = find_lines(quantiser, clock, frame, effects_on);
	bool needs_bank = false;

	if (with_line)
		log_lines(&quantiser->lines, frame, effects_on);
	quantiser->is_holding = false;
	for (size_t i = 0; i < n_voices; i++) {
		struct held_events *held = &quantiser->held[i];
		struct voice *voice = &voices[i];
		const uint64_t bit = UINT64_C(1) << voice->sound.effect;

		if (held->count == 0 && !held->density && !voice_has_events(voice))
			continue;
		if (quantiser->lines.quantised & bit) {
			needs_bank |=
				quantise(held, voice, with_line & bit ? frame_of_line(effects_on, bit) : -1);
			quantiser->is_holding |= held->count > 0 || held->density;
		} else if (held->count > 0 || held->density) {
			/* It has lost its grid. */
			if (held->count > 0)
				strike(held, voice, 0);
			*held = (struct held_events){ 0 };
			needs_bank = true;
		}
	}
	return needs_bank;
}

void quantiser_end_block(struct quantiser *quantiser, struct voice *voices, size_t n_voices)
{
	for (size_t i = 0; quantiser->is_holding && i < n_voices; i++)
		if (quantiser->held[i].density)
			voices[i].density = quantiser->held[i].density;
}
