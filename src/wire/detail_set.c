#include "wire/detail_set.h"

#include "base/random.h"

enum { ADDS_PER_HALVING = 8192 };

static void halve(struct detail_set *set)
{
	for (size_t i = 0; i < DETAILS_MAX; i++)
		set->chosen[i].count /= 2;
	for (size_t i = 0; i < DETAIL_CANDIDATES; i++)
		set->candidates[i].count /= 2;
	set->n_since_halving = 0;
}

/* The margin keeps details that are about as busy from taking turns. */
static bool outweighs(double count, double other)
{
	return count > 2 * other + 3;
}

/* Details that share a candidate's place vote each other out, so that a frequent one remains. */
static size_t contend(struct detail_set *set, uint64_t hash, double count)
{
	struct detail_tally *candidate = &set->candidates[(hash >> 32) % DETAIL_CANDIDATES];
	size_t least = 0;

	candidate->count += candidate->hash == hash ? count : -count;
	if (candidate->count < 0)
		*candidate = (struct detail_tally){ hash, -candidate->count };
	if (candidate->hash != hash || !outweighs(candidate->count, 0))
		return DETAIL_OTHER_INDEX;
	for (size_t i = 1; i < DETAILS_MAX; i++)
		if (set->chosen[i].count < set->chosen[least].count)
			least = i;
	if (set->held >> least & 1 || !outweighs(candidate->count, set->chosen[least].count))
		return DETAIL_OTHER_INDEX;
	set->chosen[least] = *candidate;
	candidate->count = 0;
	return least;
}

size_t detail_set_add(struct detail_set *set, struct text detail, uint64_t count)
{
	if (text_equal(detail, text_of(DETAIL_OTHER)))
		return DETAIL_OTHER_INDEX;

	const uint64_t hash = random_hash(0, detail.bytes, detail.length);
	size_t index = 0;

	if (++set->n_since_halving == ADDS_PER_HALVING)
		halve(set);
	while (index < set->n_chosen && set->chosen[index].hash != hash)
		index++;
	if (index < set->n_chosen)
		set->chosen[index].count += (double)count;
	else if (index < DETAILS_MAX)
		set->chosen[set->n_chosen++] = (struct detail_tally){ hash, (double)count };
	else
		index = contend(set, hash, (double)count);
	if (index < DETAILS_MAX)
		set->held |= UINT64_C(1) << index;
	return index;
}
