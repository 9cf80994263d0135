/* Plays events through a preset with no clock and no JACK, as fast as they are given. */
#pragma once

#include "patch/preset/preset.h"
#include "wire/events.h"

enum { PLAYER_CHUNK_FRAMES = 256 };

/* Up to PLAYER_CHUNK_FRAMES of audio, left then right. Frame 0 of the first chunk is time 0. */
struct player_chunk {
	size_t n_frames;
	const float *master[2];
	const float *speaker[SPEAKERS_MAX]; /* as many as player_set_speakers() asked for */
	const float *stem[N_STEMS][2];      /* NULL for a slot that was never used, or without with_stems */
};

/* Returns 0, or -errno to stop the player. */
typedef int player_output(void *context, const struct player_chunk *chunk);

struct player;

/* Borrows the preset. NULL without memory. */
struct player *player_new(const struct preset *preset, unsigned sample_rate, bool with_stems,
                          player_output *output, void *context);
void player_free(struct player *player);

/* Events come in order of start_ns, from 0. Puts out the audio that they can no longer change.
 * Any name_number is from one score, whose names outlast the player. These return 0, what output returned, or
 * -ENOBUFS if more runs overlap than the engine holds. */
int player_add(struct player *player, const struct events *events);

/* What the search for incidents needs besides events. Each comes before the events that start after it. */
void player_note_goodbye(struct player *player, struct text source, int64_t ns);
void player_note_gap(struct player *player, struct gap gap);

/* Like player_add() with no events: none will come before that time. */
int player_advance(struct player *player, int64_t ns);

/* Glides or fades to another preset's effects. The samples of the last one have to outlive their fade. */
void player_set_effects(struct player *player, const struct preset *preset, float fade_s);

/* Borrows another preset, whose rules give the next events their effects. */
void player_set_rules(struct player *player, const struct preset *preset);

/* Borrows the name of the host whose sources sit in the middle. Call it before any events. */
void player_set_home(struct player *player, const char *host);

/* Puts the start of a bar at that time. Call it before any events. */
void player_set_downbeat(struct player *player, int64_t ns);

/* Also mixes for a ring of 4 or 8 speakers, or for none with 0. Call it before any events. */
void player_set_speakers(struct player *player, unsigned n_speakers);

/* Like player_advance(), but stops once the last sound has died away. Returns 1 if it has not. */
int player_ring_until(struct player *player, int64_t ns);

/* Puts out audio up to that frame exactly. A little more may have been put out by player_add(), but
 * nothing from the last event's frame on. */
int player_finish_at(struct player *player, int64_t frame);

/* Puts out audio until the last sound has died away. */
int player_finish(struct player *player);
