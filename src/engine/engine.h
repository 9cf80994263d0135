/* Cues in, frames out. The engine does no I/O and never allocates, and the audio that it makes does not
 * depend on how many frames are asked for at a time. */
#pragma once

#include "engine/beat_clock.h"
#include "engine/change_queue.h"
#include "engine/grid_lines.h"
#include "engine/mixer.h"

/* A cue at time 0 sounds on this frame of the output. */
enum { ENGINE_LATENCY_FRAMES = LIMITER_FRAMES };

struct engine;

/* memory is engine_size() bytes of zeros, aligned as by malloc, and stays the caller's to free. */
size_t engine_size(void);
struct engine *engine_init(void *memory, unsigned sample_rate);

/* Before the first frame: also mixes for a ring of 4 or 8 speakers, or for none with 0. */
void engine_set_speakers(struct engine *engine, unsigned n_speakers);

/* [process] The rest. The effect STEM_ROOM is the room. */
void engine_set_effect(struct engine *engine, unsigned effect, const struct channel_setting *setting);

/* From the next block on. */
void engine_set_tempo(struct engine *engine, const struct tempo_setting *tempo);

/* Either of those, on a frame and after those that came before it. Returns 0 or -ENOSPC. */
int engine_add_change(struct engine *engine, const struct engine_change *change);

/* Whoever follows a transport or a MIDI clock moves the clock, between calls of engine_render(). */
const struct tempo_setting *engine_tempo(const struct engine *engine);
struct beat_clock *engine_clock(struct engine *engine);
const struct grid_lines *engine_grid_lines(const struct engine *engine);

/* Returns 0 or -ENOSPC. */
int engine_add_cue(struct engine *engine, const struct cue *cue);

/* Cues before the end of this call, rounded up to a whole block, must have been added. */
void engine_render(struct engine *engine, size_t n_frames, const struct mixer_outputs *outputs);

/* Whether a voice of that effect is still reading the sample. One that was replaced soon fades out. */
bool engine_sounds_sample(const struct engine *engine, unsigned effect, const struct sample *sample);

/* The highest level of each stem, then of the master, since the last call. */
void engine_take_peaks(struct engine *engine, float peak[N_STEMS + 1]);

/* How many more cues would fit. */
size_t engine_room(const struct engine *engine);

/* Whether there is only silence to come. */
bool engine_is_idle(const struct engine *engine);
