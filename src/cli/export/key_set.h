/* Keeps each distinct piece of bytes once, with a number and room for the caller's own data. */
#pragma once

#include "base/hash_table.h"
#include "base/text.h"

struct key {
	struct hash_link link;
	struct key *next; /* in the order of their numbers */
	struct text text;
	uint64_t number; /* from 1 */
	uint64_t data[]; /* starts as zeros */
};

/* Starts as zeros, but for data_size. */
struct key_set {
	size_t data_size;
	struct hash_table table;
	struct key *first, *last;
	uint64_t n_added, seed;
	size_t size;
};

/* NULL if it is not there. */
struct key *key_set_find(const struct key_set *set, struct text text);

/* NULL without memory. is_new may be NULL. */
struct key *key_set_add(struct key_set *set, struct text text, bool *is_new);

/* Whether it is time to write out what it holds and clear it, so that memory does not grow with the input. */
bool key_set_is_full(const struct key_set *set);

/* Frees the keys. Numbers go on from where they were. */
void key_set_clear(struct key_set *set);
