#include "engine/midi_schedule.h"

#include "base/macros.h"
#include "engine/capacity.h"

enum { MESSAGES_PER_S = 1000 };

static bool send(const struct midi_period *period, int64_t frame, unsigned status, unsigned key,
                 uint8_t value)
{
	const uint8_t message[MIDI_MESSAGE_SIZE] = { (uint8_t)(status | key / MIDI_KEYS_PER_CHANNEL),
		                                     (uint8_t)(key % MIDI_KEYS_PER_CHANNEL), value };

	return period->write(period->context, (unsigned)MAX(frame - period->start_frame, 0), message);
}

/* Without room, it tries again first thing in the next period. */
static bool end_note(struct midi_schedule *schedule, const struct midi_period *period, unsigned key,
                     int64_t frame)
{
	if (!send(period, frame, MIDI_NOTE_OFF, key, MIDI_RELEASE_VELOCITY)) {
		midi_queue_set(&schedule->queue, key, period->start_frame + period->n_frames);
		return false;
	}
	schedule->key[key].is_sounding = false;
	/* News of a broken connection takes a while to arrive. */
	schedule->key[key].recent_until = frame + schedule->sample_rate;
	return true;
}

static void begin_note(struct midi_schedule *schedule, const struct midi_period *period,
                       const struct midi_note *note, int64_t frame)
{
	struct midi_key_state *key = &schedule->key[note->key];

	/* A synthesiser that is given one note twice may stack two voices, and end only one. */
	if (key->is_sounding && !end_note(schedule, period, note->key, frame))
		return;
	if (!send(period, frame, MIDI_NOTE_ON, note->key, note->velocity))
		return;
	key->is_sounding = true;
	midi_queue_set(&schedule->queue, note->key, frame + schedule->sample_rate * MIDI_NOTE_MS / 1000);
}

/* A key sounds once on a line, as loud as the loudest of its notes. */
static void hold_note(struct midi_schedule *schedule, const struct midi_note *note)
{
	uint16_t *at = &schedule->key[note->key].held_at;

	if (*at >= schedule->n_held || schedule->held[*at].key != note->key)
		*at = (uint16_t)schedule->n_held++;
	else if (schedule->held[*at].velocity >= note->velocity)
		return;
	schedule->held[*at] = *note;
}

static void release_notes(struct midi_schedule *schedule, const struct midi_period *period, uint64_t effects,
                          int64_t frame)
{
	const unsigned n_held = schedule->n_held;

	schedule->n_held = 0;
	for (unsigned i = 0; i < n_held; i++) {
		const struct midi_note note = schedule->held[i];

		if (effects >> note.effect & 1)
			begin_note(schedule, period, &note, frame);
		else
			hold_note(schedule, &note);
	}
}

static void play_queue(struct midi_schedule *schedule, const struct midi_period *period, int64_t before)
{
	const uint64_t quantised = schedule->lines ? schedule->lines->quantised : 0;

	for (struct midi_queue_item due; midi_queue_take(&schedule->queue, before, &due);) {
		if (due.item < MIDI_KEYS) {
			end_note(schedule, period, due.item, due.frame);
			continue;
		}

		const struct midi_note *note = &schedule->slot[due.item - MIDI_KEYS];

		if (due.frame < period->start_frame)
			continue;
		if (note->effect < EFFECTS_MAX && quantised >> note->effect & 1)
			hold_note(schedule, note);
		else
			begin_note(schedule, period, note, due.frame);
	}
}

static void play_notes(struct midi_schedule *schedule, const struct midi_period *period, int64_t before)
{
	const struct grid_lines *lines = schedule->lines;

	if (lines && lines->n_lines - schedule->n_lines_played > GRID_LINES_KEPT)
		schedule->n_lines_played = lines->n_lines - GRID_LINES_KEPT;
	for (; lines && schedule->n_lines_played < lines->n_lines; schedule->n_lines_played++) {
		const struct grid_line *line = &lines->line[schedule->n_lines_played % GRID_LINES_KEPT];

		if (line->frame >= before)
			break;
		if (line->frame >= period->start_frame) {
			play_queue(schedule, period, line->frame + 1);
			release_notes(schedule, period, line->effects, line->frame);
		}
	}
	play_queue(schedule, period, before);
}

static bool send_control(struct midi_schedule *schedule, const struct midi_period *period, unsigned key,
                         int64_t frame)
{
	struct midi_controller *controller = &schedule->controller[key];

	if (!send(period, frame, MIDI_CONTROL, key, controller->wanted))
		return false;
	controller->sent = controller->wanted;
	controller->is_used = true;
	controller->is_stale = false;
	return true;
}

/* They take turns, so that a restless one cannot keep the others waiting. */
static void play_next_control(struct midi_schedule *schedule, const struct midi_period *period, int64_t frame)
{
	for (unsigned i = 1; i <= MIDI_KEYS; i++) {
		const unsigned key = (schedule->controller_turn + i) % MIDI_KEYS;
		const struct midi_controller *controller = &schedule->controller[key];

		if (controller->wanted != controller->sent || controller->is_stale) {
			if (send_control(schedule, period, key, frame))
				schedule->controller_turn = key;
			schedule->control_frame = frame + schedule->sample_rate / MIDI_CONTROLS_PER_S;
			return;
		}
	}
	schedule->has_controls = false;
}

void midi_schedule_play(struct midi_schedule *schedule, const struct midi_period *period)
{
	const int64_t end = period->start_frame + period->n_frames;

	/* Those whose effect has lost its grid. */
	if (schedule->n_held)
		release_notes(schedule, period, ~schedule->lines->quantised, period->start_frame);
	while (schedule->has_controls && schedule->control_frame < end) {
		const int64_t frame = MAX(schedule->control_frame, period->start_frame);

		play_notes(schedule, period, frame + 1);
		play_next_control(schedule, period, frame);
	}
	play_notes(schedule, period, end);
}

static void clear_queue(struct midi_schedule *schedule)
{
	schedule->n_held = 0;
	for (struct midi_queue_item due; midi_queue_take(&schedule->queue, INT64_MAX, &due);)
		continue;
}

void midi_schedule_stop_all(struct midi_schedule *schedule, const struct midi_period *period)
{
	clear_queue(schedule);
	for (unsigned key = 0; key < MIDI_KEYS; key++)
		if (schedule->key[key].is_sounding)
			end_note(schedule, period, key, period->start_frame);
	schedule->has_controls = false;
	for (unsigned key = 0; key < MIDI_KEYS; key++) {
		schedule->controller[key].wanted = 0;
		if (schedule->controller[key].sent)
			schedule->has_controls |= !send_control(schedule, period, key, period->start_frame);
	}
}

void midi_schedule_add(struct midi_schedule *schedule, const struct midi_note *note, int64_t frame)
{
	schedule->slot[note->slot] = *note;
	midi_queue_set(&schedule->queue, MIDI_KEYS + (unsigned)note->slot, frame);
}

void midi_schedule_control(struct midi_schedule *schedule, unsigned key, uint8_t value)
{
	schedule->controller[key].wanted = value;
	schedule->has_controls |= value != schedule->controller[key].sent;
}

void midi_schedule_disconnect(struct midi_schedule *schedule, int64_t frame)
{
	for (struct midi_key_state *key = schedule->key; key < schedule->key + MIDI_KEYS; key++)
		key->is_in_doubt |= key->is_sounding || key->recent_until > frame;
}

/* A doubt is never lifted, since the newcomer may not be the one who was cut off. */
void midi_schedule_connect(struct midi_schedule *schedule, int64_t frame)
{
	schedule->control_frame = MAX(schedule->control_frame, frame);
	schedule->has_controls = true;
	for (unsigned key = 0; key < MIDI_KEYS; key++) {
		schedule->controller[key].is_stale = schedule->controller[key].is_used;
		if (schedule->key[key].is_in_doubt) {
			midi_queue_set(&schedule->queue, key, frame);
			frame += schedule->sample_rate / MESSAGES_PER_S;
		}
	}
}

void midi_schedule_restart(struct midi_schedule *schedule, int64_t frame_reached, unsigned sample_rate)
{
	midi_schedule_disconnect(schedule, frame_reached);
	clear_queue(schedule);
	for (struct midi_key_state *key = schedule->key; key < schedule->key + MIDI_KEYS; key++)
		*key = (struct midi_key_state){ .is_in_doubt = key->is_in_doubt };
	schedule->sample_rate = sample_rate;
	schedule->control_frame = 0;
	schedule->n_lines_played = 0;
}
