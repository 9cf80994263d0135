#include "score/memory/window.h"

#include "base/macros.h"

/* So many take no more room than their runs would. */
enum { ITEMS_KEPT_MAX = 8 };
/* A band spans at most a factor of three in duration, so that a slow few are not averaged with the rest. */
enum { BUCKETS = 256, BAND_BUCKETS_MAX = 18 };

/* The share of events under each band's top. The median and the 99th percentile lie in the middle of theirs.
 */
static const double band_tops[] = { 0.1, 0.4, 0.6, 0.9, 0.98, INFINITY };

struct tally {
	double count, sum;
};

struct histogram {
	int low, high;
	double count;
	struct tally bucket[BUCKETS + 1];
};

static void write_item(const struct window_item *item, struct events *events, struct memory_writer *writer)
{
	events->start_ns = item->start_ns;
	events->span_ns = item->span_ns;
	events->count = item->count;
	events->mean = item->mean;
	events->peak = item->peak;
	events->note = (struct text){ item->note, item->note_length };
	recording_encoder_add(&writer->encoder, events);
	memory_writer_wrote(writer, item->start_ns + item->span_ns);
}

static inline void add(struct histogram *histogram, double quality, double count)
{
	const int index = (int)(quality * BUCKETS);

	histogram->bucket[index].count += count;
	histogram->bucket[index].sum += count * quality;
	histogram->count += count;
	histogram->low = MIN(histogram->low, index);
	histogram->high = MAX(histogram->high, index);
}

/* A run's mean takes in its peak. */
static inline void add_item(struct histogram *histogram, const struct window_item *item, bool with_peak)
{
	if (item->count == 1) {
		if (with_peak)
			add(histogram, item->mean, 1);
		return;
	}

	const double n_rest = (double)(item->count - 1);
	const double peak = MAX(item->peak, item->mean);

	add(histogram, MAX(item->mean - (peak - item->mean) / n_rest, 0), n_rest);
	if (with_peak)
		add(histogram, peak, 1);
}

static const struct window_item *find_peak(const struct window *window)
{
	const struct window_item *peak = window->item;

	for (const struct window_item *item = peak + 1; item < window->item + window->n_items; item++)
		if (item->peak >= peak->peak && (item->peak > peak->peak || item->note_length > 0))
			peak = item;
	return peak;
}

static void write_band(const struct window *window, struct tally band, struct events *events,
                       struct memory_writer *writer)
{
	const float mean = quality_clamp((float)(band.sum / band.count));
	const struct window_item run = {
		.start_ns = window->first_ns,
		.span_ns = (uint32_t)(window->end_ns - window->first_ns),
		.count = band.count < 0x1p64 ? (uint64_t)band.count : UINT64_MAX,
		.mean = mean,
		.peak = mean,
	};

	write_item(&run, events, writer);
}

static void write_bands(const struct window *window, const struct histogram *histogram, struct events *events,
                        struct memory_writer *writer)
{
	const double *top = band_tops;
	struct tally band = { 0 };
	double n_under = 0;

	for (int i = histogram->low, first = i; i <= histogram->high; i++) {
		const struct tally bucket = histogram->bucket[i];
		const double middle = n_under + bucket.count / 2;

		if (bucket.count == 0)
			continue;
		if (band.count > 0 && (middle > *top * histogram->count || i - first >= BAND_BUCKETS_MAX)) {
			write_band(window, band, events, writer);
			band = (struct tally){ 0 };
			first = i;
		}
		while (middle > *top * histogram->count)
			top++;
		band.count += bucket.count;
		band.sum += bucket.sum;
		n_under += bucket.count;
	}
	write_band(window, band, events, writer);
}

static void write_runs(const struct window *window, struct events *events, struct memory_writer *writer)
{
	const struct window_item *highest = find_peak(window);
	struct histogram histogram = { .low = BUCKETS };
	struct window_item peak = *highest;

	for (const struct window_item *item = window->item; item < window->item + window->n_items; item++)
		add_item(&histogram, item, item != highest);
	write_bands(window, &histogram, events, writer);
	peak.start_ns += peak.span_ns / 2;
	peak.span_ns = 0;
	if (peak.count > 1)
		peak.mean = peak.peak = MAX(peak.peak, peak.mean);
	peak.count = 1;
	write_item(&peak, events, writer);
}

void window_write(const struct window *window, struct events names, struct memory_writer *writer)
{
	if (window->n_items > ITEMS_KEPT_MAX) {
		write_runs(window, &names, writer);
		return;
	}
	for (size_t i = 0; i < window->n_items; i++)
		write_item(&window->item[i], &names, writer);
}

void window_write_ticks(struct tick_group ticks, int64_t zero_ns, struct memory_writer *writer)
{
	const struct events *highest = ticks.parts;
	const int64_t first_ns = MAX(ticks.whole->start_ns - zero_ns, 0);
	const struct window window = { .first_ns = first_ns, .end_ns = first_ns + ticks.whole->span_ns };
	struct histogram histogram = { .count = (double)(ticks.n_parts - 1) };
	struct events events = *ticks.whole;
	float lowest = highest->mean;

	/* Each tick is counted once a higher one is known, so the peak never is. */
	for (const struct events *tick = highest + 1; tick < ticks.parts + ticks.n_parts; tick++) {
		const float quality = MIN(tick->mean, highest->mean);
		struct tally *bucket = &histogram.bucket[(int)(quality * BUCKETS)];

		bucket->count++;
		bucket->sum += quality;
		lowest = MIN(lowest, quality);
		if (tick->mean > highest->mean)
			highest = tick;
	}
	histogram.low = (int)(lowest * BUCKETS);
	histogram.high = (int)(highest->mean * BUCKETS);
	write_bands(&window, &histogram, &events, writer);
	write_item(&(struct window_item){ MAX(highest->start_ns - zero_ns, 0), 1, ticks.whole->note.bytes, 0,
	                                  highest->mean, highest->mean, (uint8_t)ticks.whole->note.length },
	           &events, writer);
}
