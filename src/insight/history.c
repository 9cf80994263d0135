#include "insight/history.h"

#include "base/macros.h"

#define NOTE_NS (BINS_PER_NOTE * BIN_NS)

/* NULL if it is too old. */
static struct bin *open_bin(struct history *history, int64_t bin)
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

void history_add(struct history *history, const struct events *events)
{
	const int64_t end_ns = events->start_ns + MAX(events->span_ns, 1);
	const int64_t middle_ns = events->start_ns + events->span_ns / 2;
	const double per_ns = (double)events->count / (double)(end_ns - events->start_ns);

	for (int64_t index = events->start_ns / BIN_NS; index * BIN_NS < end_ns; index++) {
		const int64_t overlap_ns =
			MIN(end_ns, (index + 1) * BIN_NS) - MAX(events->start_ns, index * BIN_NS);
		struct bin *bin = open_bin(history, index);

		if (!bin)
			continue;
		bin->count += per_ns * (double)overlap_ns;
		bin->quality_sum += per_ns * (double)overlap_ns * events->mean;
		bin->n_looks += (float)overlap_ns / (float)(end_ns - events->start_ns);
		bin->peak = MAX(bin->peak, index == middle_ns / BIN_NS ? events->peak : events->mean);
	}
	if (events->note.length)
		keep_note(history, events, middle_ns);
}

struct bin history_bin(const struct history *history, int64_t bin)
{
	const bool is_kept =
		bin >= 0 && bin <= history->newest_bin && bin > history->newest_bin - HISTORY_BINS;

	return is_kept ? history->bin[bin % HISTORY_BINS] : (struct bin){ 0 };
}

struct text history_note(const struct history *history, int64_t from_ns, int64_t to_ns)
{
	const struct peak_note *best = NULL;
	int64_t best_distance_ns = 2 * NOTE_NS;

	for (const struct peak_note *note = history->note; note < history->note + HISTORY_NOTES; note++) {
		const int64_t distance_ns = MAX(MAX(from_ns - note->ns, note->ns - to_ns), 0);

		if (note->length &&
		    (distance_ns < best_distance_ns || (best && !distance_ns && note->peak > best->peak))) {
			best = note;
			best_distance_ns = distance_ns;
		}
	}
	return best ? (struct text){ best->bytes, best->length } : text_of("");
}
