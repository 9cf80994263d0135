/* Durations and sizes as logs write them, and their quality. */
#pragma once

#include "base/text.h"
#include "wire/quality.h"

struct figure_unit;

struct figure {
	double value;
	struct text digits;
	const struct figure_unit *unit; /* or NULL */
};

/* The unit of that name, such as "ms" or "KiB", or NULL. */
const struct figure_unit *figure_unit_named(struct text name);

/* The same, or the unit that a field's name ends in. */
const struct figure_unit *figure_find_unit(struct text name);

/* False for NULL. */
bool figure_is_time_unit(const struct figure_unit *unit);

/* Reads the number that text starts with, and its unit if one follows. 1m30s is 90 s. */
bool figure_read(struct figure *figure, struct text text);

/* Without a unit, a figure is in milliseconds. */
float figure_quality(const struct figure *figure);
enum unit figure_scale(const struct figure *figure);
struct text figure_unit_name(const struct figure *figure);
