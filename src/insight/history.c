#include "insight/history.h"

#include "base/macros.h"

#define NOTE_NS (BINS_PER_NOTE * BIN_NS)

/* NULL if it is too old. */
static inline struct bin *open_bin(struct history *history, int64_t bin)
{
	for (int64_t next = MAX(history->newest_bin, bin - HISTORY_BINS) + 1; next <= bin; next++)
		history->bin[next % HISTORY_BINS] = (struct bin){ 0 };
	history->newest_bin = MAX(history->newest_bin, bin);
	return bin > history->newest_bin - HISTORY_BINS ? &history->bin[bin % HISTORY_BINS] : NULL;
}

static void keep_note(struct history *history, const struct events *events, int64_t ns)
{
	struct peak_note *note = &history->note[ns / NOTE_NS % HISTORY_NOTES];

	if (note->length && note->ns / NOTE_NS >= ns / NOTE_NS && note->peak > events->peak)
		return;
	note->ns = ns;
	note->peak = events->peak;
	note->length = (uint8_t)text_shorten(events->note, WIRE_TEXT_MAX).length;
	memcpy(note->bytes, events->note.bytes, note->length);
}

static OUT_OF_LINE void add_any(struct history *history, const struct events *events, int64_t start_ns,
                                float n_high)
{
	const int64_t span_ns = MAX(events->span_ns, 1);
	const int64_t middle_ns = start_ns + span_ns / 2;

	for (int64_t index = start_ns / BIN_NS; index * BIN_NS < start_ns + span_ns; index++) {
		const int64_t overlap_ns =
			MIN(start_ns + span_ns, (index + 1) * BIN_NS) - MAX(start_ns, index * BIN_NS);
		const float share = overlap_ns == span_ns ? 1 : (float)overlap_ns / (float)span_ns;
		struct bin *bin = open_bin(history, index);

		if (!bin)
			continue;
		bin->count += share * (float)events->count;
		bin->quality_sum += share * (float)events->count * events->mean;
		bin->n_high += share * n_high;
		bin->peak = MAX(bin->peak, index == middle_ns / BIN_NS ? events->peak : events->mean);
	}
	if (events->note.length)
		keep_note(history, events, middle_ns);
}

void history_add(struct history *history, const struct events *events, int64_t start_ns, float n_high)
{
	/* Most are ticks in the newest bin, with no note. */
	if (events->span_ns || events->note.length || start_ns < 0 ||
	    start_ns / BIN_NS != history->newest_bin) {
		add_any(history, events, start_ns, n_high);
		return;
	}

	struct bin *bin = &history->bin[(uint64_t)history->newest_bin % HISTORY_BINS];

	bin->count += (float)events->count;
	bin->quality_sum += (float)events->count * events->mean;
	bin->n_high += n_high;
	bin->peak = MAX(bin->peak, events->peak);
}

struct totals history_totals(const struct history *history, int64_t first_bin, int64_t end_bin)
{
	struct totals totals = { 0 };

	for (int64_t bin = MAX(first_bin, history->newest_bin - HISTORY_BINS + 1);
	     bin < MIN(end_bin, history->newest_bin + 1); bin++)
		totals_add(&totals, history_bin(history, bin));
	totals.n_bins = (double)MAX(end_bin - first_bin, 0);
	return totals;
}

static bool is_better(const struct peak_note *note, const struct peak_note *best, int64_t from_ns)
{
	return note->ns >= from_ns && best->ns >= from_ns ? note->peak > best->peak : note->ns > best->ns;
}

const struct peak_note *history_note(const struct history *history, int64_t from_ns)
{
	const struct peak_note *best = NULL;

	for (const struct peak_note *note = history->note; note < history->note + HISTORY_NOTES; note++)
		if (note->length && (!best || is_better(note, best, from_ns)))
			best = note;
	return best;
}
