#include "base/hash_table.h"

#include <stdlib.h>

enum { GROWTH = 4 };

/* A chain of two is a branch that the processor cannot foresee, so a table stays sparse while that is cheap.
 */
enum { SPARSE_BUCKETS_MAX = 4096, SPARSE_BUCKETS_A_RECORD = 16 };

static struct hash_link **bucket_of(struct hash_table *table, uint64_t hash)
{
	return table->bucket ? &table->bucket[hash & table->mask] : &table->first;
}

static void push(struct hash_link **bucket, struct hash_link *link)
{
	link->next = *bucket;
	*bucket = link;
}

static void grow(struct hash_table *table)
{
	const size_t n_buckets = GROWTH * (table->mask + 1);
	struct hash_link **buckets =
		calloc(n_buckets, sizeof(*buckets)); /* NOLINT(bugprone-sizeof-expression) */

	if (!buckets)
		return;
	for (size_t i = 0; i <= table->mask; i++) {
		for (struct hash_link *link = *bucket_of(table, i), *next; link; link = next) {
			next = link->next;
			push(&buckets[link->hash & (n_buckets - 1)], link);
		}
	}
	free(table->bucket);
	table->bucket = buckets;
	table->mask = n_buckets - 1;
}

void hash_table_add(struct hash_table *table, struct hash_link *link, uint64_t hash)
{
	const size_t n_wanted =
		table->length++ * (table->mask + 1 < SPARSE_BUCKETS_MAX ? SPARSE_BUCKETS_A_RECORD : 1);

	if (n_wanted > table->mask)
		grow(table);
	link->hash = hash;
	push(bucket_of(table, hash), link);
}

void hash_table_remove(struct hash_table *table, struct hash_link *link)
{
	struct hash_link **place = bucket_of(table, link->hash);

	while (*place != link)
		place = &(*place)->next;
	*place = link->next;
	table->length--;
}

void hash_table_release(struct hash_table *table)
{
	free(table->bucket);
	*table = (struct hash_table){ 0 };
}
