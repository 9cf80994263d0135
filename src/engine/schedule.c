#include "engine/schedule.h"

#include "base/macros.h"
#include "base/random.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* How many cues early an entry is fetched. */
enum { FETCH_AHEAD = 8 };

/* Inlined early, or GCC finds that it does nothing and drops the calls. */
__attribute__((always_inline)) static inline void fetch_entry(const struct schedule *schedule, uint32_t index)
{
	__builtin_prefetch(&schedule->entry[index].frame, 1);
	__builtin_prefetch(&schedule->entry[index].offset, 1);
}

static inline uint32_t take_entry(struct schedule *schedule)
{
	schedule->n_waiting++;
	if (schedule->n_free > FETCH_AHEAD)
		fetch_entry(schedule, schedule->free[schedule->n_free - FETCH_AHEAD]);
	return schedule->n_free ? schedule->free[--schedule->n_free] : schedule->n_waiting;
}

static int64_t block_of(double frame)
{
	return (int64_t)frame / BLOCK_FRAMES;
}

/* A dense run takes effect from the start of a block. Rounding both ends up keeps it from sounding early,
 * and leaves neither gap nor overlap between spans that meet. */
static double next_block_start(double frame)
{
	return (double)(block_of(frame + BLOCK_FRAMES - 1) * BLOCK_FRAMES);
}

static inline void link_entry(struct schedule *schedule, uint32_t index, double frame)
{
	const uint64_t whole = (uint64_t)(int64_t)frame;
	struct schedule_entry *entry = &schedule->entry[index];
	uint32_t *head =
		&schedule->bucket[whole / BLOCK_FRAMES % SCHEDULE_BUCKETS][entry->voice % SCHEDULE_STRANDS];

	entry->offset = whole % BLOCK_FRAMES;
	entry->next = *head;
	*head = index;
}

/* Moves on to the earliest of the events still to come, each of which is anywhere in the rest of the span. */
static void draw_next_frame(struct schedule_entry *entry)
{
	uint64_t seed = (uint64_t)(entry->frame * 1024) * 65536 + entry->amount * 256 + entry->voice;
	const float share = 1 - powf((float)(1 - random_unit(&seed)), 1 / (float)entry->amount);

	entry->frame += (entry->end_frame - entry->frame) * share;
	entry->offset = (uint8_t)((int64_t)entry->frame % BLOCK_FRAMES);
}

static OUT_OF_LINE void add_run(struct schedule *schedule, uint32_t index, double span_frames)
{
	struct schedule_entry *entry = &schedule->entry[index];

	entry->end_frame = entry->frame + span_frames;

	const double n_frames = entry->end_frame - entry->frame;

	if (entry->amount <= CUE_EXACT_COUNT_MAX) {
		entry->step = STEP_EXACT_RUN;
		draw_next_frame(entry);
	} else if (n_frames >= BLOCK_FRAMES) {
		const double density = MIN((double)entry->amount / n_frames, VOICE_FRAME_COUNT_MAX);

		entry->step = STEP_DENSE_BEGIN;
		entry->amount = (uint64_t)(density * VOICE_UNIT);
		entry->frame = next_block_start(entry->frame);
		entry->end_frame = next_block_start(entry->end_frame);
	}
	link_entry(schedule, index, entry->frame);
}

int schedule_add(struct schedule *schedule, const struct cue *cue, double frames_per_ns)
{
	if (schedule->n_waiting == SCHEDULE_ENTRIES)
		return -ENOSPC;

	const uint32_t index = take_entry(schedule);
	struct schedule_entry *entry = &schedule->entry[index];
	/* With half a frame added, truncating gives the nearest frame. */
	const double frame =
		MAX((double)cue->start_ns * frames_per_ns + 0.5, (double)(schedule->block * BLOCK_FRAMES));

	schedule->n_voices_used = MAX(schedule->n_voices_used, cue->voice + 1U);
	entry->frame = frame;
	entry->amount = cue->count;
	entry->serial = ++schedule->serial;
	entry->quality = cue->quality;
	entry->sound = cue->sound;
	entry->voice = cue->voice;
	entry->step = STEP_TICK;
	if (cue->span_ns)
		add_run(schedule, index, cue->span_ns * frames_per_ns);
	else
		link_entry(schedule, index, frame);
	return 0;
}

/* The latest cue's sound wins. With many voices that is a toss-up, so there is no branch. */
static inline void offer_sound(const struct schedule_entry *entry, struct voice *voice)
{
	const uint64_t is_later = -(uint64_t)(entry->serial > voice->sound_serial);
	uint64_t held, offered;

	_Static_assert(sizeof(struct sound) == sizeof(held), "a sound is one word");
	memcpy(&held, &voice->sound, sizeof(held));
	memcpy(&offered, &entry->sound, sizeof(offered));
	held ^= (held ^ offered) & is_later;
	memcpy(&voice->sound, &held, sizeof(held));
	voice->sound_serial = MAX(voice->sound_serial, entry->serial);
}

/* Returns whether the entry has a further step. */
static bool take_step(struct schedule_entry *entry, struct voice *voice)
{
	const unsigned frame = entry->offset;

	offer_sound(entry, voice);
	switch (entry->step) {
	case STEP_EXACT_RUN:
		voice_strike(voice, frame, 1, entry->quality);
		if (!--entry->amount)
			return false;
		draw_next_frame(entry);
		return true;
	case STEP_DENSE_BEGIN:
		voice_begin_run(voice, entry->amount, entry->quality);
		entry->step = STEP_DENSE_END;
		entry->frame = entry->end_frame;
		return true;
	case STEP_DENSE_END:
		voice_end_run(voice, entry->amount, entry->quality);
		return false;
	default:
		voice_strike(voice, frame, entry->amount, entry->quality);
		return false;
	}
}

/* Takes the entry's steps before end_frame, and returns the one that was after it. */
static uint32_t deliver_entry(struct schedule *schedule, uint32_t index, double end_frame,
                              struct voice voices[VOICES_MAX])
{
	struct schedule_entry *entry = &schedule->entry[index];
	const uint32_t next = entry->next;
	bool is_waiting = true;

	fetch_entry(schedule, next);
	/* An entry that is a whole turn of the wheel away just goes round again. */
	while (is_waiting && entry->frame < end_frame)
		is_waiting = take_step(entry, &voices[entry->voice]);
	if (is_waiting) {
		link_entry(schedule, index, entry->frame);
	} else {
		schedule->free[schedule->n_free++] = index;
		schedule->n_waiting--;
	}
	return next;
}

bool schedule_deal(struct schedule *schedule, struct voice voices[VOICES_MAX])
{
	uint32_t *bucket = schedule->bucket[schedule->block % SCHEDULE_BUCKETS];
	const double end_frame = (double)((schedule->block + 1) * BLOCK_FRAMES);
	uint32_t index[SCHEDULE_STRANDS];
	bool has_entries = false;

	memcpy(index, bucket, sizeof(index));
	memset(bucket, 0, sizeof(index));
	for (bool has_more = true; has_more;) {
		has_more = false;
		for (int strand = 0; strand < SCHEDULE_STRANDS; strand++) {
			if (index[strand]) {
				index[strand] = deliver_entry(schedule, index[strand], end_frame, voices);
				has_entries = has_more = true;
			}
		}
	}
	schedule->block++;
	return has_entries;
}
