#include "probes/relay/summary.h"

#include "wire/detail_set.h"

#include <search.h>
#include <stdlib.h>

struct summary_details {
	struct detail_set set;
	struct summary_entry *entries[DETAILS_MAX + 1];
};

static struct summary_entry *find(const struct summary *summary, struct text type)
{
	struct summary_entry **known = tfind(&type, &summary->tree, text_compare);

	return known ? *known : NULL;
}

static struct summary_entry *add_type(struct summary *summary, struct text type)
{
	struct summary_entry *entry = malloc(sizeof(*entry) + type.length);

	if (!entry)
		return NULL;
	*entry = (struct summary_entry){ .type = { entry->name, type.length }, .next = summary->first };
	memcpy(entry->name, type.bytes, type.length);
	if (!tsearch(entry, &summary->tree, text_compare)) {
		free(entry);
		return NULL;
	}
	summary->first = entry;
	summary->n_types++;
	summary->pool->n_types++;
	return entry;
}

static bool has_room(const struct summary *summary)
{
	return summary->n_types < SUMMARY_TYPES_ASSURED ||
	       (summary->n_types < SUMMARY_TYPES_MAX && summary->pool->n_types < SUMMARY_POOL_MAX);
}

/* Zeroed. NULL if the pool is full. */
static void *allocate_for_details(struct summary_pool *pool, size_t size)
{
	void *memory = pool->details_size + size <= SUMMARY_DETAILS_SIZE_MAX ? calloc(1, size) : NULL;

	pool->details_size += memory ? size : 0;
	return memory;
}

/* The type's own entry, if there is no room for another. */
static struct summary_entry *entry_for_detail(struct summary *summary, struct summary_entry *type,
                                              const struct wire_run *run)
{
	if (!type->details)
		type->details = allocate_for_details(summary->pool, sizeof(*type->details));
	if (!type->details)
		return type;

	const size_t index = detail_set_add(&type->details->set, run->detail, run->count);
	const struct text detail = index == DETAIL_OTHER_INDEX ? text_of(DETAIL_OTHER) : run->detail;
	struct summary_entry **place = &type->details->entries[index];

	if (*place && text_equal((*place)->detail, detail))
		return *place;

	struct summary_entry *entry = allocate_for_details(summary->pool, sizeof(*entry) + detail.length);

	if (!entry)
		return type;
	if (*place)
		(*place)->place = NULL;
	entry->type = type->type;
	entry->detail = text_copy(entry->name, detail);
	entry->place = place;
	entry->next = summary->first;
	return summary->first = *place = entry;
}

static void keep_note(struct summary_entry *entry, struct text note)
{
	if (note.length > entry->note_room) {
		free(entry->note);
		entry->note = malloc(note.length);
		entry->note_room = entry->note ? (uint8_t)note.length : 0;
	}
	entry->note_length = entry->note ? (uint8_t)note.length : 0;
	if (entry->note_length)
		memcpy(entry->note, note.bytes, note.length);
}

static void merge(struct summary_entry *entry, const struct wire_run *run, uint32_t span_ns, int64_t now_ns)
{
	const float peak = MAX(run->peak, run->mean);
	const uint32_t offset_ns =
		run->n_ticks ? wire_run_tick(run, run->n_ticks - 1).offset_ns : span_ns / 2;

	if (!entry->sum.count || run->unit)
		entry->unit = run->unit;
	if (run_sum_add(&entry->sum, run->count, run->mean, peak) ||
	    (peak >= entry->sum.peak && !entry->note_length))
		keep_note(entry, run->note);
	entry->span_ns = MAX(entry->span_ns, span_ns);
	entry->time_ns = now_ns - span_ns + offset_ns;
	entry->heard_ns = now_ns;
}

enum summary_result summary_add(struct summary *summary, const struct wire_run *run, uint32_t span_ns,
                                int64_t now_ns)
{
	if (!run->count)
		return SUMMARY_KEPT;

	struct summary_entry *entry = find(summary, run->type);

	if (!entry && has_room(summary))
		entry = add_type(summary, run->type);
	if (entry) {
		entry->heard_ns = now_ns; /* so that it outlasts its details */
		merge(run->detail.length ? entry_for_detail(summary, entry, run) : entry, run, span_ns,
		      now_ns);
		return SUMMARY_KEPT;
	}
	entry = find(summary, text_of(RELAY_OTHER));
	if (!entry)
		entry = add_type(summary, text_of(RELAY_OTHER));
	if (!entry)
		return SUMMARY_NO_MEMORY;

	struct wire_run renamed = *run;

	renamed.unit = UNIT_NONE;
	if (!renamed.note.length)
		renamed.note = run->type;
	merge(entry, &renamed, span_ns, now_ns);
	return SUMMARY_RENAMED;
}

struct wire_run summary_entry_run(const struct summary_entry *entry)
{
	return (struct wire_run){
		.type = entry->type,
		.unit = entry->unit,
		.detail = entry->detail,
		.count = entry->sum.count,
		.mean = run_sum_mean(&entry->sum),
		.peak = entry->sum.peak,
		.note = { entry->note, entry->note_length },
	};
}

static void drop(struct summary *summary, struct summary_entry **link)
{
	struct summary_entry *entry = *link;

	*link = entry->next;
	if (entry->detail.length) {
		if (entry->place)
			*entry->place = NULL;
		summary->pool->details_size -= sizeof(*entry) + entry->detail.length;
	} else {
		tdelete(entry, &summary->tree, text_compare);
		summary->n_types--;
		summary->pool->n_types--;
		summary->pool->details_size -= entry->details ? sizeof(*entry->details) : 0;
		free(entry->details);
	}
	free(entry->note);
	free(entry);
}

void summary_empty(struct summary *summary, int64_t now_ns)
{
	for (struct summary_entry **link = &summary->first; *link;) {
		struct summary_entry *entry = *link;

		if (now_ns - entry->heard_ns >= SUMMARY_KEEP_NS) {
			drop(summary, link);
			continue;
		}
		if (entry->details)
			detail_set_release(&entry->details->set);
		entry->span_ns = 0;
		entry->sum = (struct run_sum){ 0 };
		link = &entry->next;
	}
}

void summary_clear(struct summary *summary)
{
	while (summary->first)
		drop(summary, &summary->first);
}
