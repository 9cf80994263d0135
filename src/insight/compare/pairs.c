#include "insight/compare/pairs.h"

#include "base/macros.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

enum likeness { SAME_LETTERS, SAME_TYPE, N_LIKENESSES };

/* A tally that has found no partner by its name. */
struct single {
	const struct tally *tally;
	bool is_after;
};

struct search {
	const struct summary *before, *after;
	struct pairs *pairs;
	struct single *services, *sources;
};

static void append(struct pairs *pairs, const struct tally *before, const struct tally *after)
{
	pairs->pair[pairs->length++] = (struct pair){ before, after };
}

static int by_run_and_median(const void *a, const void *b)
{
	const struct single *first = a, *second = b;
	const float step = second->tally->figure[STATISTIC_MEDIAN] - first->tally->figure[STATISTIC_MEDIAN];

	if (first->is_after != second->is_after)
		return first->is_after - second->is_after;
	return step != 0 ? (step > 0) - (step < 0) : text_compare(&first->tally->name, &second->tally->name);
}

/* Hosts may all have new names. The slowest is held against the slowest, so one that always was is no news.
 */
static void pair_sources(const struct search *search, const struct tally *before, const struct tally *after)
{
	struct single *singles = search->sources;
	size_t n_before = 0, length;

	for (const struct tally *source = before->sources; source; source = source->next) {
		const struct tally *partner = summary_part(search->after, after, TALLY_SOURCE, source->name);

		if (partner)
			append(search->pairs, source, partner);
		else
			singles[n_before++] = (struct single){ source, false };
	}
	length = n_before;
	for (const struct tally *source = after->sources; source; source = source->next)
		if (!summary_part(search->before, before, TALLY_SOURCE, source->name))
			singles[length++] = (struct single){ source, true };
	qsort(singles, length, sizeof(*singles), by_run_and_median);
	for (size_t i = n_before; i < length; i++)
		append(search->pairs,
		       n_before ? singles[(i - n_before) * n_before / (length - n_before)].tally : NULL,
		       singles[i].tally);
	for (size_t i = 0; length == n_before && i < n_before; i++)
		append(search->pairs, singles[i].tally, NULL);
}

static void pair_service(const struct search *search, const struct tally *before, const struct tally *after)
{
	append(search->pairs, before, after);
	for (const struct tally *detail = before ? before->details : NULL; detail; detail = detail->next)
		append(search->pairs, detail,
		       after ? summary_part(search->after, after, TALLY_DETAIL, detail->name) : NULL);
	for (const struct tally *detail = after ? after->details : NULL; detail; detail = detail->next)
		if (!before || !summary_part(search->before, before, TALLY_DETAIL, detail->name))
			append(search->pairs, NULL, detail);
	if (before && after && MAX(before->n_sources, after->n_sources) > 1)
		pair_sources(search, before, after);
}

static int next_letter(struct text name, size_t *at)
{
	while (*at < name.length && isdigit((unsigned char)name.bytes[*at]))
		++*at;
	return *at < name.length ? (unsigned char)name.bytes[(*at)++] : -1;
}

static int by_likeness(const void *a, const void *b, void *likeness)
{
	const struct tally *first = ((const struct single *)a)->tally;
	const struct tally *second = ((const struct single *)b)->tally;
	int order = text_compare(&first->type, &second->type);
	size_t at[2] = { 0 };

	for (int letter = 0; !order && letter >= 0 && *(enum likeness *)likeness == SAME_LETTERS;) {
		letter = next_letter(first->name, &at[0]);
		order = letter - next_letter(second->name, &at[1]);
	}
	return order;
}

/* Returns how many are still single. */
static size_t pair_alike(const struct search *search, size_t length, enum likeness likeness)
{
	struct single *singles = search->services;
	size_t n_left = 0;

	qsort_r(singles, length, sizeof(*singles), by_likeness, &likeness);
	for (size_t at = 0, end = 0; at < length; at = end) {
		while (end < length && !by_likeness(&singles[at], &singles[end], &likeness))
			end++;
		if (end - at == 2 && singles[at].is_after != singles[at + 1].is_after) {
			pair_service(search, singles[at + singles[at].is_after].tally,
			             singles[at + !singles[at].is_after].tally);
		} else {
			memmove(&singles[n_left], &singles[at], (end - at) * sizeof(*singles));
			n_left += end - at;
		}
	}
	return n_left;
}

static void pair_services(const struct search *search)
{
	struct single *singles = search->services;
	size_t length = 0;

	for (const struct tally *service = search->before->services; service; service = service->next) {
		const struct tally *partner = summary_service(search->after, service->type, service->name);

		if (partner)
			pair_service(search, service, partner);
		else
			singles[length++] = (struct single){ service, false };
	}
	for (const struct tally *service = search->after->services; service; service = service->next)
		if (!summary_service(search->before, service->type, service->name))
			singles[length++] = (struct single){ service, true };
	for (enum likeness likeness = 0; likeness < N_LIKENESSES; likeness++)
		length = pair_alike(search, length, likeness);
	for (const struct single *single = singles; single < singles + length; single++)
		pair_service(search, single->is_after ? NULL : single->tally,
		             single->is_after ? single->tally : NULL);
}

int pairs_find(struct pairs *pairs, const struct summary *before, const struct summary *after)
{
	const size_t most = before->table.length + after->table.length + 1;
	struct single *singles = calloc(2 * most, sizeof(*singles));

	if (!singles)
		return -ENOMEM;
	*pairs = (struct pairs){ .pair = calloc(most, sizeof(*pairs->pair)) };
	if (pairs->pair)
		pair_services(&(struct search){ before, after, pairs, singles, singles + most });
	free(singles);
	return pairs->pair ? 0 : -ENOMEM;
}

void pairs_release(struct pairs *pairs)
{
	free(pairs->pair);
	*pairs = (struct pairs){ 0 };
}
