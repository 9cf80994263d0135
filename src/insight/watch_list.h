/* Which series are followed, in bounded memory: the busiest, and those that are odd or of a crowd. */
#pragma once

#include "insight/blind_spots.h"
#include "insight/series.h"

enum { WATCH_LIST_MAX = 8192, WATCH_LIST_DETAILS_MAX = 64 };

/* What the details past a cog's limit count as. */
#define WATCH_LIST_OTHER "other"

/* Starts as zeros, but for the first three. */
struct watch_list {
	uint64_t seed; /* keeps a sender from choosing names that collide */
	struct change_log *log;
	void (*note_limit)(struct watch_list *list, enum blind_spot limit, int64_t now_ns);
	size_t length, hand;
	struct hash_table by_name;
	struct series *series[WATCH_LIST_MAX];
};

struct series_name {
	struct text type, source;
	uint64_t type_key, source_key;
};

void watch_list_release(struct watch_list *list);

/* These two return NULL if it is not followed. */
struct series *watch_list_find(const struct watch_list *list, uint64_t type_key, uint64_t source_key);
struct series *watch_list_find_detail(const struct watch_list *list, const struct series *cog,
                                      struct text detail);

/* The same as watch_list_find(), but first looks where *hint says, which may be anything, and keeps it up. */
static inline struct series *watch_list_find_again(const struct watch_list *list, uint16_t *hint,
                                                   uint64_t type_key, uint64_t source_key)
{
	struct series *series = *hint && *hint <= list->length ? list->series[*hint - 1] : NULL;

	if (series && series->type_key == type_key && series->source_key == source_key && !series->cog)
		return series;
	series = watch_list_find(list, type_key, source_key);
	*hint = series ? (uint16_t)(series->index + 1) : 0;
	return series;
}

/* These two return a series for series_begin(), or NULL without room. It takes the place of one that is idle
 * or far less busy than its rate, in events a second. One with an infinite rate pushes out a busy one if it
 * must. */
struct series *watch_list_add(struct watch_list *list, const struct series_name *name, double rate,
                              int64_t now_ns);
struct series *watch_list_add_detail(struct watch_list *list, struct series *cog, struct text detail,
                                     int64_t now_ns);
