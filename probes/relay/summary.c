#include "probes/relay/summary.h"

#include <search.h>
#include <stdlib.h>

static struct tally *find(const struct summary *summary, struct text type)
{
	struct tally **known = tfind(&type, &summary->tree, text_compare);

	return known ? *known : NULL;
}

static struct tally *add_type(struct summary *summary, struct text type)
{
	struct tally *tally = malloc(sizeof(*tally) + type.length);

	if (!tally)
		return NULL;
	*tally = (struct tally){ .type = { tally->name, type.length }, .next = summary->first };
	memcpy(tally->name, type.bytes, type.length);
	if (!tsearch(tally, &summary->tree, text_compare)) {
		free(tally);
		return NULL;
	}
	summary->first = tally;
	summary->n_types++;
	++*summary->n_pooled;
	return tally;
}

static bool has_room(const struct summary *summary)
{
	return summary->n_types < SUMMARY_TYPES_ASSURED ||
	       (summary->n_types < SUMMARY_TYPES_MAX && *summary->n_pooled < SUMMARY_POOL_MAX);
}

static void keep_note(struct tally *tally, struct text note)
{
	if (note.length > tally->note_room) {
		free(tally->note);
		tally->note = malloc(note.length);
		tally->note_room = tally->note ? (uint8_t)note.length : 0;
	}
	tally->note_length = tally->note ? (uint8_t)note.length : 0;
	if (tally->note_length)
		memcpy(tally->note, note.bytes, note.length);
}

static void merge(struct tally *tally, const struct wire_run *run, uint32_t span_ns, int64_t now_ns)
{
	const float peak = MAX(run->peak, run->mean);
	const uint32_t offset_ns =
		run->n_ticks ? wire_run_tick(run, run->n_ticks - 1).offset_ns : span_ns / 2;

	if (run_sum_add(&tally->sum, run->count, run->mean, peak) ||
	    (peak >= tally->sum.peak && !tally->note_length))
		keep_note(tally, run->note);
	tally->span_ns = MAX(tally->span_ns, span_ns);
	tally->time_ns = now_ns - span_ns + offset_ns;
	tally->heard_ns = now_ns;
}

enum summary_fate summary_add(struct summary *summary, const struct wire_run *run, uint32_t span_ns,
                              int64_t now_ns)
{
	if (!run->count)
		return SUMMARY_KEPT;

	struct tally *tally = find(summary, run->type);

	if (!tally && has_room(summary))
		tally = add_type(summary, run->type);
	if (tally) {
		merge(tally, run, span_ns, now_ns);
		return SUMMARY_KEPT;
	}
	tally = find(summary, text_of(RELAY_OTHER));
	if (!tally)
		tally = add_type(summary, text_of(RELAY_OTHER));
	if (!tally)
		return SUMMARY_NO_MEMORY;

	struct wire_run renamed = *run;

	if (!renamed.note.length)
		renamed.note = run->type;
	merge(tally, &renamed, span_ns, now_ns);
	return SUMMARY_RENAMED;
}

struct wire_run tally_run(const struct tally *tally)
{
	return (struct wire_run){
		.type = tally->type,
		.count = tally->sum.count,
		.mean = run_sum_mean(&tally->sum),
		.peak = tally->sum.peak,
		.note = { tally->note, tally->note_length },
	};
}

static void drop(struct summary *summary, struct tally **link)
{
	struct tally *tally = *link;

	*link = tally->next;
	tdelete(tally, &summary->tree, text_compare);
	summary->n_types--;
	--*summary->n_pooled;
	free(tally->note);
	free(tally);
}

void summary_empty(struct summary *summary, int64_t now_ns)
{
	for (struct tally **link = &summary->first; *link;) {
		struct tally *tally = *link;

		if (now_ns - tally->heard_ns >= SUMMARY_KEEP_NS) {
			drop(summary, link);
			continue;
		}
		tally->span_ns = 0;
		tally->sum = (struct run_sum){ 0 };
		link = &tally->next;
	}
}

void summary_clear(struct summary *summary)
{
	while (summary->first)
		drop(summary, &summary->first);
}
