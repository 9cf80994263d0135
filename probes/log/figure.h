/* Durations and sizes as logs write them, and their quality. */
#pragma once

#include "base/text.h"

struct unit;

struct figure {
	double value;
	struct text digits;
	const struct unit *unit; /* or NULL */
};

/* The unit of that name, such as "ms" or "KiB", or of a field's name that ends in one; or NULL. */
const struct unit *figure_find_unit(struct text name);

/* Reads the number that text starts with, and its unit if one follows. 1m30s is 90 s. */
bool figure_read(struct figure *figure, struct text text);

/* Without a unit, a figure is in milliseconds. */
float figure_quality(const struct figure *figure);
struct text figure_unit_name(const struct figure *figure);
