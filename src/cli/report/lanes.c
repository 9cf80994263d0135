#include "cli/report/lanes.h"

#define BIN_MIN_NS (100 * NS_PER_MS)

enum { SURPRISING_LANES_MAX = LANES_MAX / 2, N_SLOTS = 4 * LANES_COGS_MAX };

static size_t find_slot(const struct lanes *lanes, uint64_t hash)
{
	size_t at = hash % N_SLOTS;

	while (lanes->slot[at] && lanes->slot[at]->hash != hash)
		at = (at + 1) % N_SLOTS;
	return at;
}

int lanes_find(const struct lanes *lanes, struct text type, struct text source)
{
	const struct listed_cog *cog = lanes->slot[find_slot(lanes, overview_hash(type, source))];

	return cog ? (int)(cog - lanes->cog) : -1;
}

static void list(struct lanes *lanes, struct text type, struct text source)
{
	const uint64_t hash = overview_hash(type, source);
	struct listed_cog **slot = &lanes->slot[find_slot(lanes, hash)];
	const size_t index = lanes->n_cogs;

	if (*slot)
		return;
	*slot = &lanes->cog[lanes->n_cogs++];
	**slot = (struct listed_cog){
		.hash = hash,
		.type = type,
		.source = source,
		.lane = index < LANES_MAX ? lanes->lane[index] : NULL,
	};
}

void lanes_init(struct lanes *lanes, const struct overview *overview, int64_t start_ns, int64_t length_ns)
{
	lanes->n_bins = (size_t)CLAMP(length_ns / BIN_MIN_NS, 1, LANE_BINS_MAX);
	lanes->start_ns = start_ns;
	lanes->bin_ns = length_ns / (int64_t)lanes->n_bins + 1;
	for (size_t i = 0; i < overview->n_surprises && lanes->n_cogs < SURPRISING_LANES_MAX; i++)
		list(lanes, kept_text(&overview->surprise[i].type), kept_text(&overview->surprise[i].source));
	for (size_t i = 0; i < overview->n_cogs && lanes->n_cogs < LANES_COGS_MAX; i++)
		list(lanes, kept_text(&overview->cog[i].type), kept_text(&overview->cog[i].source));
}

static void add_to_bin(struct totals *bin, double count, float mean, float peak)
{
	bin->count += count;
	bin->quality_sum += count * mean;
	bin->peak = MAX(bin->peak, peak);
}

void lanes_add(struct lanes *lanes, const struct events *events)
{
	const int index = lanes_find(lanes, events->type, events->source);
	struct totals *lane = index >= 0 && lanes->cog[index].lane ? lanes->cog[index].lane : lanes->rest;
	const int64_t start_ns = events->start_ns - lanes->start_ns;
	const int64_t span_ns = MAX(events->span_ns, 1);
	const int64_t peak_bin = (start_ns + span_ns / 2) / lanes->bin_ns;
	const int64_t end_ns = MIN(start_ns + span_ns, (int64_t)lanes->n_bins * lanes->bin_ns);

	if (index >= 0 && events->unit != UNIT_NONE)
		lanes->cog[index].unit = events->unit;
	for (int64_t ns = MAX(start_ns, 0), next_ns; ns < end_ns; ns = next_ns) {
		const int64_t bin = ns / lanes->bin_ns;
		const float peak = bin == peak_bin ? events->peak : events->mean;

		next_ns = MIN((bin + 1) * lanes->bin_ns, end_ns);

		const double count = (double)events->count * (double)(next_ns - ns) / (double)span_ns;

		lanes->n_events += count;
		add_to_bin(&lane[bin], count, events->mean, peak);
		if (index >= 0)
			add_to_bin(&lanes->cog[index].total, count, events->mean, peak);
	}
}
