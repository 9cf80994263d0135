#include "score/name_table.h"

#include <stdlib.h>

_Static_assert(NAME_TABLE_MAX <= UINT16_MAX, "a number has two bytes");

void name_table_release(struct name_table *table)
{
	for (size_t number = 1; number <= table->by_name.length; number++)
		free((char *)table->name[number].type.bytes);
	hash_table_release(&table->by_name);
}

static const struct numbered_name *add(struct name_table *table, const struct events *events, uint64_t hash)
{
	const size_t size = events->type.length + events->source.length + events->detail.length;
	char *bytes = table->by_name.length < NAME_TABLE_MAX ? malloc(size) : NULL;

	if (!bytes)
		return NULL;

	struct numbered_name *name = &table->name[1 + table->by_name.length];

	name->type = text_copy(bytes, events->type);
	name->source = text_copy(bytes + events->type.length, events->source);
	name->detail = text_copy(bytes + events->type.length + events->source.length, events->detail);
	hash_table_add(&table->by_name, &name->link, hash);
	return name;
}

uint16_t name_table_number(struct name_table *table, const struct events *events)
{
	/* The table's address is a seed that no file can know. */
	const uint64_t hash = recording_hash((uintptr_t)table, events->type, events->source, events->detail);
	const struct numbered_name *name = HASH_FIRST(&table->by_name, struct numbered_name, hash);

	while (name && !(text_equal(name->type, events->type) && text_equal(name->source, events->source) &&
	                 text_equal(name->detail, events->detail)))
		name = HASH_NEXT(name, struct numbered_name);
	if (!name)
		name = add(table, events, hash);
	return name ? (uint16_t)(name - table->name) : 0;
}
