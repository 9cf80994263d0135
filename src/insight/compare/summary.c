#include "insight/compare/summary.h"

#include "base/clock.h"
#include "base/macros.h"
#include "fleet/name.h"
#include "insight/watch_list.h"
#include "wire/detail.h"

#include <errno.h>
#include <stdlib.h>

/* Parts leave room for services that come late. */
enum { RECENT_MAX = 2048, PARTS_END = SUMMARY_TALLIES_MAX * 7 / 8 };

static double listened_seconds(const struct summary *summary, int64_t ns)
{
	int64_t listened_ns = ns - summary->first_ns;

	for (const struct gap *gap = summary->gaps;
	     summary->n_gaps && gap < summary->gaps + summary->n_gaps && gap->from_ns < ns; gap++)
		listened_ns -= MAX(MIN(gap->to_ns, ns) - MAX(gap->from_ns, summary->first_ns), 0);
	return (double)MAX(listened_ns, 0) / NS_PER_S;
}

void summary_init(struct summary *summary, int64_t first_ns, int64_t last_ns, const struct gap *gaps,
                  size_t n_gaps, uint64_t seed)
{
	*summary = (struct summary){ .first_ns = first_ns, .gaps = gaps, .n_gaps = n_gaps, .seed = seed };
	summary->seconds = listened_seconds(summary, last_ns);
	summary->gap_seconds = (double)(last_ns - first_ns) / NS_PER_S - summary->seconds;
}

static void free_list(struct tally *tally)
{
	for (struct tally *next; tally; tally = next) {
		next = tally->next;
		free(tally);
	}
}

void summary_release(struct summary *summary)
{
	for (const struct tally *service = summary->services; service; service = service->next) {
		free_list(service->details);
		free_list(service->sources);
	}
	free_list(summary->services);
	hash_table_release(&summary->table);
	summary->services = NULL;
}

static uint64_t service_hash(const struct summary *summary, struct text type, struct text program)
{
	return name_hash(name_hash(summary->seed, type), program);
}

static uint64_t part_hash(const struct tally *service, enum tally_kind kind, struct text name)
{
	return name_hash(service->link.hash + 2 * (uint64_t)kind, name);
}

struct tally *summary_service(const struct summary *summary, struct text type, struct text program)
{
	struct tally *tally = HASH_FIRST(&summary->table, struct tally, service_hash(summary, type, program));

	while (tally && !(tally->kind == TALLY_SERVICE && name_equal(tally->type, type) &&
	                  name_equal(tally->name, program)))
		tally = HASH_NEXT(tally, struct tally);
	return tally;
}

struct tally *summary_part(const struct summary *summary, const struct tally *service, enum tally_kind kind,
                           struct text name)
{
	struct tally *tally = HASH_FIRST(&summary->table, struct tally, part_hash(service, kind, name));

	while (tally && !(tally->service == service && tally->kind == kind && name_equal(tally->name, name)))
		tally = HASH_NEXT(tally, struct tally);
	return tally;
}

static struct tally *tally_new(struct summary *summary, struct tally **list, struct text type,
                               struct text name, uint64_t hash)
{
	struct tally *tally = calloc(1, sizeof(*tally) + type.length + name.length);

	if (!tally)
		return NULL;
	tally->type = text_copy(tally->bytes, type);
	tally->name = text_copy(tally->bytes + type.length, name);
	tally->service = tally;
	tally->next = *list;
	*list = tally;
	hash_table_add(&summary->table, &tally->link, hash);
	return tally;
}

static void close_block(struct tally *tally)
{
	struct block *block = &tally->block[tally->open_block];

	quantiles_absorb(&tally->in_block, &tally->recent);
	block->has_figures = true;
	for (enum statistic statistic = 0; statistic < N_STATISTICS; statistic++)
		block->figure[statistic] = quantiles_at(&tally->in_block, statistic_share(statistic));
	quantiles_absorb(&tally->whole, &tally->in_block);
}

/* Where events lie, in blocks from the start. */
struct place {
	double from, to;
};

static void add_count(struct tally *tally, double count, struct place place)
{
	const int first = (int)MIN(place.from, SUMMARY_BLOCKS - 1);

	tally->count += count;
	if (place.to <= first + 1 || place.to <= place.from) {
		tally->block[first].count += count;
		return;
	}
	for (int i = first; i < place.to; i++)
		tally->block[i].count +=
			count * (MIN(place.to, i + 1) - MAX(place.from, i)) / (place.to - place.from);
}

static void tally_add(struct tally *tally, const struct events *events, struct place place)
{
	const int block = (int)MIN(place.from, SUMMARY_BLOCKS - 1);
	const bool is_first = tally->count == 0;
	const float count = (float)events->count;
	const bool has_peak = events->count > 1 && events->peak > events->mean;
	const float rest =
		has_peak ? MAX(events->mean - (events->peak - events->mean) / (count - 1), 0) : events->mean;

	if (is_first)
		tally->first_ns = events->start_ns;
	else if (block > tally->open_block)
		close_block(tally);
	tally->open_block = MAX(tally->open_block, block);
	if (events->unit != UNIT_NONE)
		tally->unit = events->unit;
	if (events->note.length && (!tally->note.length || events->peak > tally->peak)) {
		kept_text_set(&tally->note, events->note);
		tally->peak = events->peak;
	}
	add_count(tally, (double)events->count, place);
	quantiles_add(&tally->recent, rest, rest, count - (float)has_peak);
	if (has_peak)
		quantiles_add(&tally->recent, events->peak, events->peak, 1);
	if (++tally->n_recent == RECENT_MAX) {
		quantiles_absorb(&tally->in_block, &tally->recent);
		tally->n_recent = 0;
	}
}

static int add_to_part(struct summary *summary, struct tally *service, enum tally_kind kind, struct text name,
                       const struct events *events, struct place place)
{
	const bool is_detail = kind == TALLY_DETAIL;
	struct tally *part = summary_part(summary, service, kind, name);

	if (!part && (summary->table.length >= PARTS_END ||
	              (is_detail && service->n_details >= SUMMARY_DETAILS_MAX))) {
		summary->lacks_parts = service->lacks_parts = true;
		return 0;
	}
	if (!part) {
		part = tally_new(summary, is_detail ? &service->details : &service->sources, text_of(""),
		                 name, part_hash(service, kind, name));
		if (!part)
			return -ENOMEM;
		part->kind = kind;
		part->service = service;
		part->type = service->type;
		++*(is_detail ? &service->n_details : &service->n_sources);
	}
	tally_add(part, events, place);
	return 0;
}

static double in_blocks(const struct summary *summary, int64_t ns)
{
	return summary->seconds > 0
	               ? MIN(listened_seconds(summary, ns) / summary->seconds, 1) * SUMMARY_BLOCKS
	               : 0;
}

int summary_add(struct summary *summary, const struct events *events)
{
	const struct text program = change_program(events->source);
	const struct place place = { in_blocks(summary, events->start_ns),
		                     in_blocks(summary, events->start_ns + events->span_ns) };
	struct tally *service = summary_service(summary, events->type, program);
	char folded[DETAIL_MAX];

	if (!events->count)
		return 0;
	if (!service && summary->table.length >= SUMMARY_TALLIES_MAX) {
		summary->lacks_services = true;
		return 0;
	}
	if (!service)
		service = tally_new(summary, &summary->services, events->type, program,
		                    service_hash(summary, events->type, program));
	if (!service)
		return -ENOMEM;
	tally_add(service, events, place);

	const int error = add_to_part(summary, service, TALLY_SOURCE, events->source, events, place);

	if (error || (!events->detail.length && !service->details))
		return error;
	return add_to_part(summary, service, TALLY_DETAIL,
	                   events->detail.length ? detail_fold(events->detail, folded)
	                                         : text_of(WATCH_LIST_OTHER),
	                   events, place);
}

static void finish_list(struct tally *list)
{
	for (struct tally *tally = list; tally; tally = tally->next) {
		close_block(tally);
		for (enum statistic statistic = 0; statistic < N_STATISTICS; statistic++)
			tally->figure[statistic] = quantiles_at(&tally->whole, statistic_share(statistic));
	}
}

void summary_finish(struct summary *summary)
{
	finish_list(summary->services);
	for (const struct tally *service = summary->services; service; service = service->next) {
		finish_list(service->details);
		finish_list(service->sources);
	}
	summary->gaps = NULL;
	summary->n_gaps = 0;
}
