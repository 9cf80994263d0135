/* libdw's own search walks a whole compilation unit for each address. Here a unit's functions are indexed
 * when the first address falls in it. */
#include "probes/cpu/native/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>

enum { NESTING_MAX = 64 };

struct range {
	Dwarf_Addr start, end;
	Dwarf_Die die;
	bool is_indexed; /* of a unit */
};

struct debug_info {
	Dwarf *dwarf;
	void *units, *functions; /* trees of ranges */
};

static int compare_ranges(const void *a, const void *b)
{
	const struct range *one = a, *other = b;

	return (one->start >= other->end) - (one->end <= other->start);
}

static void add_ranges(void **tree, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		/* The linker moves the code that it discards to address 0. */
		struct range *range = start && start < end ? malloc(sizeof(*range)) : NULL;

		if (!range)
			continue;
		*range = (struct range){ start, end, *die, false };

		struct range **added = tsearch(range, tree, compare_ranges);

		if (!added || *added != range)
			free(range);
	}
}

static struct range *find_range(void **tree, uint64_t address)
{
	const struct range key = { .start = address, .end = address + 1 };
	struct range **found = tfind(&key, tree, compare_ranges);

	return found ? *found : NULL;
}

struct debug_info *debug_info_new(Elf *elf)
{
	struct debug_info *info = calloc(1, sizeof(*info));
	Dwarf_Die die;

	if (!info || !(info->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL))) {
		free(info);
		return NULL;
	}
	for (Dwarf_CU *unit = NULL; !dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL);)
		add_ranges(&info->units, &die);
	return info;
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	tdestroy(info->units, free);
	tdestroy(info->functions, free);
	dwarf_end(info->dwarf);
	free(info);
}

static int add_function(Dwarf_Die *die, void *tree)
{
	add_ranges(tree, die);
	return DWARF_CB_OK;
}

static struct range *find_function(struct debug_info *info, struct range *unit, uint64_t address)
{
	struct range *function = find_range(&info->functions, address);

	if (function || unit->is_indexed)
		return function;
	unit->is_indexed = true;
	dwarf_getfuncs(&unit->die, add_function, &info->functions, 0);
	return find_range(&info->functions, address);
}

/* Moves to the block or inlined call that holds the address. */
static bool descend(Dwarf_Die *die, uint64_t address)
{
	for (int status = dwarf_child(die, die); !status; status = dwarf_siblingof(die, die))
		if (dwarf_haspc(die, address) > 0)
			return true;
	return false;
}

static const char *symbol_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *symbol = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	return symbol ? symbol : dwarf_diename(die);
}

static void read_call_site(Dwarf_Die *unit, Dwarf_Die *call, struct source_place *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;

	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		caller->file = dwarf_filesrc(files, number, NULL, NULL);
	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number))
		caller->line = (uint32_t)number;
}

size_t debug_info_find(struct debug_info *info, uint64_t address,
                       struct source_place places[INLINE_DEPTH_MAX])
{
	struct range *unit = find_range(&info->units, address);
	const struct range *function = unit ? find_function(info, unit, address) : NULL;
	size_t count = 1;
	int number = 0;

	if (!function)
		return 0;

	Dwarf_Die die = function->die;

	places[0] = (struct source_place){ .symbol = symbol_of(&die) };
	for (int depth = 0; depth < NESTING_MAX && descend(&die, address); depth++) {
		if (dwarf_tag(&die) != DW_TAG_inlined_subroutine)
			continue;
		read_call_site(&unit->die, &die, &places[count - 1]);
		if (count == INLINE_DEPTH_MAX)
			return count;
		places[count++] = (struct source_place){ .symbol = symbol_of(&die) };
	}

	Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);

	if (line && !dwarf_lineno(line, &number)) {
		places[count - 1].file = dwarf_linesrc(line, NULL, NULL);
		places[count - 1].line = (uint32_t)number;
	}
	return count;
}
