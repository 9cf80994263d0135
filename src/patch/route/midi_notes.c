#include "patch/route/midi_notes.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "wire/quality.h"

#include <stdbool.h>

/* Scattering runs may take 200,000 draws a second, with a tenth of a second's worth at once. */
#define DRAW_COST_NS (NS_PER_S / 200000)
#define CREDIT_NS (NS_PER_S / 10)

/* Enough to fill nearly every slot. */
enum { DRAWS_PER_WINDOW = 2 * MIDI_SLOTS_PER_WINDOW };

/* The slot that a note would have to win, or NULL. One whose time has come may have sounded already. */
static struct midi_slot *slot_to_contest(struct midi_window *window, uint16_t key, int64_t start_ns,
                                         int64_t now_ns)
{
	struct midi_slot *weakest = NULL;

	for (struct midi_slot *slot = window->slot; slot < window->slot + MIDI_SLOTS_PER_WINDOW; slot++) {
		/* A key cannot be struck twice at once. */
		if (slot->rank && slot->key == key && slot->start_ns == start_ns)
			return slot;
		if ((!slot->rank || slot->start_ns >= now_ns) && (!weakest || slot->rank < weakest->rank))
			weakest = slot;
	}
	return weakest;
}

static void offer(struct midi_notes *notes, uint16_t key, int64_t start_ns, float quality, int64_t now_ns)
{
	if (start_ns < 0 || start_ns - now_ns >= (int64_t)(MIDI_WINDOWS - 64) * MIDI_WINDOW_NS)
		return;

	const int64_t number = start_ns / MIDI_WINDOW_NS;
	struct midi_window *window = &notes->window[number % MIDI_WINDOWS];

	if (window->number != number)
		*window = (struct midi_window){ .number = number };

	/* Velocity 0 would mean the end of a note. */
	const uint8_t velocity = (uint8_t)(1 + lroundf(quality_clamp(quality) * (MIDI_VALUE_MAX - 1)));
	/* Equals draw lots: keeping the first of each window would pulse at the windows' rate. */
	const uint32_t rank = (uint32_t)velocity << 16 | random_below(&notes->seed, 1 << 16);
	struct midi_slot *slot = slot_to_contest(window, key, start_ns, now_ns);

	if (!slot || slot->rank >= rank)
		return;
	*slot = (struct midi_slot){ start_ns, rank, key };

	const int64_t index = number % MIDI_WINDOWS * MIDI_SLOTS_PER_WINDOW + (slot - window->slot);

	notes->sink(notes->context,
	            &(struct midi_note){ start_ns, (uint16_t)index, key, velocity, notes->effect });
}

/* How many of a run's events to try, besides its peak. */
static uint64_t afford_draws(struct midi_notes *notes, const struct events *events, int64_t now_ns)
{
	const uint64_t n_useful = (uint64_t)events->span_ns * DRAWS_PER_WINDOW / MIDI_WINDOW_NS;
	const uint64_t n_draws = MIN(events->count - 1, n_useful + MIDI_SLOTS_PER_WINDOW);

	if (!events->span_ns || notes->paid_until_ns > now_ns + CREDIT_NS)
		return 0;
	notes->paid_until_ns = MAX(notes->paid_until_ns, now_ns) + (int64_t)n_draws * DRAW_COST_NS;
	return n_draws;
}

static int64_t draw_time(struct midi_notes *notes, const struct events *events)
{
	return events->start_ns + random_below(&notes->seed, events->span_ns);
}

void midi_notes_add(struct midi_notes *notes, uint16_t key, const struct events *events, int64_t now_ns)
{
	if (!events->count)
		return;
	offer(notes, key, draw_time(notes, events), MAX(events->peak, events->mean), now_ns);
	for (uint64_t n = afford_draws(notes, events, now_ns); n; n--)
		offer(notes, key, draw_time(notes, events), events->mean, now_ns);
}
