/* Numbers for the names in a recording, so that its events are sorted without a copy of them each. */
#pragma once

#include "base/hash_table.h"
#include "score/recording/recording_block.h"

/* The events of any further names keep their own. */
enum { NAME_TABLE_MAX = 4096 };

/* Starts as zeros. */
struct name_table {
	struct hash_table by_name;
	struct numbered_name {
		struct text type, source, detail; /* in one allocation, which starts at the type */
		struct hash_link link;
	} name[1 + NAME_TABLE_MAX];
	struct recent_name {
		uint64_t serial;
		uint16_t number;
	} recent[RECORDING_COGS_MAX];
};

void name_table_release(struct name_table *table);

/* From 1, or 0 without room. The type is not empty. */
uint16_t name_table_number(struct name_table *table, const struct events *events);

/* Gives the events a name_number and takes their type away, if there is room. Events with the same serial,
 * which is never 0, have the same names. */
static inline void name_table_shorten(struct name_table *table, uint64_t serial, struct events *events)
{
	struct recent_name *recent = &table->recent[serial % RECORDING_COGS_MAX];

	if (recent->serial != serial)
		*recent = (struct recent_name){ serial, name_table_number(table, events) };
	events->name_number = recent->number;
	if (recent->number)
		events->type.length = 0;
}

/* Gives events with a name_number their names back, which last as long as the table. */
static inline void name_table_restore(const struct name_table *table, struct events *events)
{
	const struct numbered_name *name = &table->name[events->name_number];

	events->type = name->type;
	events->source = name->source;
	events->detail = name->detail;
}
