/* A chained hash table whose links lie inside the caller's records. The caller hashes and compares keys. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct hash_link {
	struct hash_link *next;
	uint64_t hash;
};

/* Starts as zeros, and grows with its records. Without the memory for that it only gets slower. */
struct hash_table {
	struct hash_link **bucket; /* NULL while first is the only one */
	struct hash_link *first;
	size_t mask, length;
};

void hash_table_add(struct hash_table *table, struct hash_link *link, uint64_t hash);
void hash_table_remove(struct hash_table *table, struct hash_link *link);

/* Forgets the records, which stay the caller's, and frees the buckets. */
void hash_table_release(struct hash_table *table);

/* The first link of a chain, from this one on, that has the hash; or NULL. */
static inline struct hash_link *hash_link_seek(struct hash_link *link, uint64_t hash)
{
	while (link && link->hash != hash)
		link = link->next;
	return link;
}

static inline struct hash_link *hash_table_first(const struct hash_table *table, uint64_t hash)
{
	return hash_link_seek(table->bucket ? table->bucket[hash & table->mask] : table->first, hash);
}

static inline void *hash_link_record(struct hash_link *link, size_t offset)
{
	return link ? (char *)link - offset : NULL;
}

/* The first record with that hash, and the one after a record; or NULL. Their link is called link. */
#define HASH_FIRST(table, type, hash)                                                                        \
	((type *)hash_link_record(hash_table_first(table, hash), offsetof(type, link)))
#define HASH_NEXT(record, type)                                                                              \
	((type *)hash_link_record(hash_link_seek((record)->link.next, (record)->link.hash),                  \
	                          offsetof(type, link)))
