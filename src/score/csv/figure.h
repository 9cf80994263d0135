/* Units, and figures that carry one, as CSV cells hold them. */
#pragma once

#include "score/csv/decimal.h"
#include "wire/quality.h"

/* Empty for UNIT_NONE. */
const char *figure_unit_name(enum unit unit);

/* An unknown word gives false and UNIT_NONE. */
bool figure_parse_unit(struct text word, enum unit *unit);

/* 325ms, 4 KiB or 50%. A percentage has no unit, and only it may give a quality outside 0 to 1. */
bool figure_parse(struct text text, struct decimal *number, double *quality, enum unit *unit);
