/* Notes and controller values in, MIDI messages out, in order and on their frames. Every note that begins
 * also ends, whatever comes after it. */
#pragma once

#include "engine/grid_lines.h"
#include "engine/midi_queue.h"

enum { MIDI_MESSAGE_SIZE = 3 };
enum { MIDI_NOTE_MS = 100, MIDI_RELEASE_VELOCITY = 64 };

struct midi_period {
	int64_t start_frame;
	unsigned n_frames;
	/* Returns false if there is no room. The offset is into the period. */
	bool (*write)(void *context, unsigned offset, const uint8_t message[MIDI_MESSAGE_SIZE]);
	void *context;
};

/* Starts as zeros. */
struct midi_schedule {
	unsigned sample_rate;
	const struct grid_lines *lines; /* borrowed from the engine, or NULL */
	uint64_t n_lines_played;
	unsigned n_held;
	struct midi_note held[MIDI_KEYS]; /* for their effect's next line, no two with one key */
	struct midi_queue queue;          /* the end of each key's note, then the start of each slot's */
	struct midi_note slot[MIDI_SLOTS];
	struct midi_key_state {
		bool is_sounding;
		bool is_in_doubt; /* a listener may have missed its end */
		int64_t recent_until;
		uint16_t held_at; /* where its note is, if it has one there */
	} key[MIDI_KEYS];
	struct midi_controller {
		uint8_t wanted, sent;
		bool is_used, is_stale;
	} controller[MIDI_KEYS];
	unsigned controller_turn;
	int64_t control_frame; /* the earliest for the next value */
	bool has_controls;     /* false only if all have been sent */
};

/* Starts again from frame 0 with nothing waiting. The notes that were sounding are left in doubt. */
void midi_schedule_restart(struct midi_schedule *schedule, int64_t frame_reached, unsigned sample_rate);

/* [process] The rest. */
void midi_schedule_add(struct midi_schedule *schedule, const struct midi_note *note, int64_t frame);
void midi_schedule_control(struct midi_schedule *schedule, unsigned key, uint8_t value);
void midi_schedule_play(struct midi_schedule *schedule, const struct midi_period *period);

/* Forgets the notes that are waiting, ends those that sound and zeroes the controllers, all at once. */
void midi_schedule_stop_all(struct midi_schedule *schedule, const struct midi_period *period);

/* A listener has been cut off, at about that frame, perhaps in the middle of a note. */
void midi_schedule_disconnect(struct midi_schedule *schedule, int64_t frame);

/* A listener has come. From that frame, ends the notes that are in doubt and repeats the controllers. */
void midi_schedule_connect(struct midi_schedule *schedule, int64_t frame);

static inline bool midi_schedule_has_notes(const struct midi_schedule *schedule)
{
	return schedule->queue.length || schedule->n_held;
}
