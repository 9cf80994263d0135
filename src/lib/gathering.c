#include "lib/gathering.h"

#include "base/random.h"
#include "lib/batcher.h"
#include "wire/quality.h"

#include <stdlib.h>

enum { FIRST_TICKS_CAPACITY = 4, KEPT_TICKS_CAPACITY = 32 };

struct gathering *gathering_new(struct text type)
{
	struct gathering *gathering = calloc(1, sizeof(*gathering) + type.length);
	struct timed_tick *ticks = calloc(FIRST_TICKS_CAPACITY, sizeof(*ticks));

	if (!gathering || !ticks) {
		free(gathering);
		free(ticks);
		return NULL;
	}
	memcpy(gathering->type_bytes, type.bytes, type.length);
	gathering->type = (struct text){ gathering->type_bytes, type.length };
	gathering->paid_until_ns = INT64_MIN;
	gathering->owns_ticks = true;
	gathering->ticks = ticks;
	gathering->ticks_capacity = FIRST_TICKS_CAPACITY;
	return gathering;
}

void gathering_init(struct gathering *gathering, struct text type,
                    struct timed_tick ticks[GATHERING_TICKS_MAX])
{
	*gathering = (struct gathering){ .type = type,
		                         .paid_until_ns = INT64_MIN,
		                         .ticks = ticks,
		                         .ticks_capacity = GATHERING_TICKS_MAX };
}

void gathering_free(void *pointer)
{
	struct gathering *gathering = pointer;

	free(gathering->ticks);
	free(gathering);
}

static void set_peak(struct gathering *gathering, struct timed_tick peak, bool is_timed, struct text note)
{
	note = text_shorten(note, WIRE_TEXT_MAX);
	if (note.length)
		memcpy(gathering->note, note.bytes, note.length);
	gathering->note_length = note.length;
	gathering->peak = peak;
	gathering->is_peak_timed = is_timed;
}

static bool resize_ticks(struct gathering *gathering, size_t capacity)
{
	struct timed_tick *ticks = reallocarray(gathering->ticks, capacity, sizeof(*ticks));

	if (!ticks)
		return false;
	gathering->ticks = ticks;
	gathering->ticks_capacity = capacity;
	return true;
}

static bool make_room_for_tick(struct gathering *gathering)
{
	return gathering->n_ticks < gathering->ticks_capacity ||
	       (gathering->n_ticks < GATHERING_TICKS_MAX && resize_ticks(gathering, 2 * gathering->n_ticks));
}

void gathering_tick(struct gathering *gathering, struct timed_tick tick, struct text note, uint64_t *random)
{
	tick.quality = quality_clamp(tick.quality);
	if (!gathering->count || tick.quality > gathering->peak.quality) {
		gathering->n_ties = 1;
		set_peak(gathering, tick, true, note);
	} else if (tick.quality == gathering->peak.quality && gathering->is_peak_timed &&
	           !random_below(random, ++gathering->n_ties)) {
		/* Any of the equals may win: always the first would buzz at the rate of spans. */
		set_peak(gathering, tick, true, note);
	}
	gathering->count = saturating_add(gathering->count, 1);
	gathering->sum += tick.quality;
	if (make_room_for_tick(gathering))
		gathering->ticks[gathering->n_ticks++] = tick;
}

void gathering_count(struct gathering *gathering, uint64_t count, float mean, float peak, struct text note)
{
	mean = quality_clamp(mean);
	peak = fmaxf(quality_clamp(peak), mean);
	if (!gathering->count || peak >= gathering->peak.quality)
		set_peak(gathering, (struct timed_tick){ .quality = peak }, false, note);
	gathering->count = saturating_add(gathering->count, count);
	gathering->sum += (double)count * mean;
}

/* By insertion, since they come nearly in order and qsort() allocates. */
static void sort_by_time(struct timed_tick *ticks, size_t n_ticks)
{
	for (size_t i = 1; i < n_ticks; i++) {
		const struct timed_tick tick = ticks[i];
		size_t at = i;

		for (; at && ticks[at - 1].time_ns > tick.time_ns; at--)
			ticks[at] = ticks[at - 1];
		ticks[at] = tick;
	}
}

void gathering_keep_only_peak(struct gathering *gathering)
{
	gathering->ticks[0] = gathering->peak;
	gathering->n_ticks = gathering->is_peak_timed;
}

void gathering_settle(struct gathering *gathering, int64_t end_ns, int64_t span_ns)
{
	const int64_t from_ns = MAX(gathering->paid_until_ns, end_ns - span_ns - BATCHER_SAVINGS_NS);

	if (gathering->count <= GATHERING_TICKS_MAX &&
	    from_ns + (int64_t)gathering->count * BATCHER_TICK_COST_NS <= end_ns) {
		gathering->paid_until_ns = from_ns + (int64_t)gathering->count * BATCHER_TICK_COST_NS;
		sort_by_time(gathering->ticks, gathering->n_ticks);
	} else {
		/* This takes the savings too, or a fast stream would flutter between ticks and none. */
		gathering->paid_until_ns = end_ns;
		gathering_keep_only_peak(gathering);
	}
}

struct wire_run gathering_run(const struct gathering *gathering)
{
	return (struct wire_run){
		.type = gathering->type,
		.count = gathering->count,
		.mean = fminf((float)(gathering->sum / (double)gathering->count), gathering->peak.quality),
		.peak = gathering->peak.quality,
		.note = { gathering->note, gathering->note_length },
		.n_ticks = gathering->n_ticks,
	};
}

void gathering_empty(struct gathering *gathering)
{
	gathering->next = NULL;
	gathering->count = 0;
	gathering->sum = 0;
	gathering->n_ticks = 0;
	/* Or every type would keep the room for its largest burst. */
	if (gathering->owns_ticks && gathering->ticks_capacity > KEPT_TICKS_CAPACITY)
		resize_ticks(gathering, KEPT_TICKS_CAPACITY);
}
