#include "insight/watch_list.h"

#include "base/macros.h"
#include "fleet/name.h"

#include <stdlib.h>

#define IDLE_NS (HISTORY_BINS * BIN_NS)
#define ONE_OFF_NS (2 * NS_PER_S)
/* A cog's least busy detail gives way this often, so that any busy one soon gets its turn to stay. */
#define DETAIL_TRIAL_NS NS_PER_S

/* Unless it is urgent, only a few are looked at, so that a flood of names costs next to nothing. */
enum { CANDIDATES = 4, URGENT_CANDIDATES = 64, BUSIER_FACTOR = 4 };

static void free_series(struct series *series)
{
	onset_marks_release(&series->marks);
	free(series);
}

void watch_list_release(struct watch_list *list)
{
	for (size_t i = 0; i < list->length; i++)
		free_series(list->series[i]);
	hash_table_release(&list->by_name);
}

static uint64_t hash_of(const struct watch_list *list, uint64_t type_key, uint64_t source_key)
{
	return random_mix(random_mix(type_key ^ list->seed) ^ source_key);
}

struct series *watch_list_find(const struct watch_list *list, uint64_t type_key, uint64_t source_key)
{
	return HASH_FIRST(&list->by_name, struct series, hash_of(list, type_key, source_key));
}

struct series *watch_list_find_detail(const struct watch_list *list, const struct series *cog,
                                      struct text detail)
{
	return HASH_FIRST(&list->by_name, struct series, name_hash(cog->link.hash, detail));
}

static void drop(struct watch_list *list, struct series *series)
{
	if (series->cog) {
		LIST_REMOVE(series, among_details);
		series->cog->n_details--;
	}
	series_end(series);
	hash_table_remove(&list->by_name, &series->link);
	list->series[series->index] = list->series[--list->length];
	list->series[series->index]->index = series->index;
	free_series(series);
}

static double rate_of(const struct series *series, int64_t now_ns)
{
	return series->count * NS_PER_S / (double)MAX(now_ns - series->first_ns, NS_PER_S);
}

static bool may_go(const struct series *series, int64_t now_ns, double rate)
{
	const bool is_special =
		series->is_crowd || series->is_notice || series->oddity || series->pulses.routine;

	/* Its details go first. */
	if (series->n_details)
		return false;
	return (!is_special && rate > BUSIER_FACTOR * rate_of(series, now_ns)) ||
	       now_ns - series->last_ns >= (series->count <= 1 && !is_special ? ONE_OFF_NS : IDLE_NS);
}

static bool make_room(struct watch_list *list, const struct series *kept, double rate, int64_t now_ns)
{
	const int n_candidates = isinf(rate) ? URGENT_CANDIDATES : CANDIDATES;

	for (int i = 0; list->length == WATCH_LIST_MAX && i < n_candidates; i++) {
		struct series *series = list->series[++list->hand % WATCH_LIST_MAX];
		const bool is_idle = now_ns - series->last_ns >= IDLE_NS;

		if (series == kept || !may_go(series, now_ns, isinf(rate) && i < n_candidates / 2 ? 0 : rate))
			continue;
		drop(list, series);
		if (!is_idle)
			list->note_limit(list, BLIND_WATCHED, now_ns);
	}
	if (list->length == WATCH_LIST_MAX)
		list->note_limit(list, BLIND_WATCHED, now_ns);
	return list->length < WATCH_LIST_MAX;
}

static struct series *add(struct watch_list *list, const struct series_name *name, struct text detail,
                          uint64_t hash)
{
	struct series *series =
		calloc(1, sizeof(*series) + name->type.length + name->source.length + detail.length);

	if (!series)
		return NULL;

	char *names = (char *)(series + 1);

	series->subject.log = list->log;
	series->subject.type = text_copy(names, name->type);
	series->subject.source = text_copy(names + name->type.length, name->source);
	series->subject.detail = text_copy(names + name->type.length + name->source.length, detail);
	series->type_key = name->type_key;
	series->source_key = name->source_key;
	series->index = list->length;
	list->series[list->length++] = series;
	hash_table_add(&list->by_name, &series->link, hash);
	return series;
}

struct series *watch_list_add(struct watch_list *list, const struct series_name *name, double rate,
                              int64_t now_ns)
{
	if (!make_room(list, NULL, rate, now_ns))
		return NULL;
	return add(list, name, text_of(""), hash_of(list, name->type_key, name->source_key));
}

static bool make_room_among_details(struct watch_list *list, struct series *cog, int64_t now_ns)
{
	struct series *least = NULL;

	if (now_ns - cog->detail_replaced_ns < DETAIL_TRIAL_NS && cog->detail_replaced_ns)
		return false;
	for (struct series *detail = LIST_FIRST(&cog->details); detail;
	     detail = LIST_NEXT(detail, among_details))
		if (!text_equal(detail->subject.detail, text_of(WATCH_LIST_OTHER)) &&
		    (!least || rate_of(detail, now_ns) < rate_of(least, now_ns)))
			least = detail;
	cog->detail_replaced_ns = now_ns + 1;
	list->note_limit(list, BLIND_DETAILS, now_ns);
	if (least)
		drop(list, least);
	return least;
}

struct series *watch_list_add_detail(struct watch_list *list, struct series *cog, struct text detail,
                                     int64_t now_ns)
{
	const struct series_name name = { cog->subject.type, cog->subject.source, cog->type_key,
		                          cog->source_key };
	const bool is_full =
		cog->n_details >= WATCH_LIST_DETAILS_MAX && !text_equal(detail, text_of(WATCH_LIST_OTHER));

	if ((is_full && !make_room_among_details(list, cog, now_ns)) ||
	    !make_room(list, cog, rate_of(cog, now_ns) / WATCH_LIST_DETAILS_MAX, now_ns))
		return NULL;

	struct series *series = add(list, &name, detail, name_hash(cog->link.hash, detail));

	if (series) {
		series->cog = cog;
		series->is_crowd = cog->is_crowd;
		cog->n_details++;
		LIST_INSERT_HEAD(&cog->details, series, among_details);
	}
	return series;
}
