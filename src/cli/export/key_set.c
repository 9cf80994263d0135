#include "cli/export/key_set.h"

#include "base/random.h"
#include "base/seed.h"

#include <stdlib.h>

enum { FULL_SIZE = 16 << 20 };

static struct key *find(const struct key_set *set, struct text text, uint64_t hash)
{
	struct key *key = HASH_FIRST(&set->table, struct key, hash);

	while (key && !text_equal(key->text, text))
		key = HASH_NEXT(key, struct key);
	return key;
}

struct key *key_set_find(const struct key_set *set, struct text text)
{
	return find(set, text, random_hash(set->seed, text.bytes, text.length));
}

struct key *key_set_add(struct key_set *set, struct text text, bool *is_new)
{
	if (!set->n_added)
		set->seed = seed_new();

	const uint64_t hash = random_hash(set->seed, text.bytes, text.length);
	const size_t size = sizeof(struct key) + set->data_size + text.length;
	struct key *key = find(set, text, hash);

	if (is_new)
		*is_new = !key;
	if (key || !(key = calloc(1, size)))
		return key;
	key->text = text_copy((char *)key->data + set->data_size, text);
	key->number = ++set->n_added;
	hash_table_add(&set->table, &key->link, hash);
	*(set->last ? &set->last->next : &set->first) = key;
	set->last = key;
	set->size += size;
	return key;
}

bool key_set_is_full(const struct key_set *set)
{
	return set->size >= FULL_SIZE;
}

void key_set_clear(struct key_set *set)
{
	for (struct key *key = set->first, *next; key; key = next) {
		next = key->next;
		free(key);
	}
	hash_table_release(&set->table);
	*set = (struct key_set){ .data_size = set->data_size, .n_added = set->n_added, .seed = set->seed };
}
