/* Numbers as people type them. */
#pragma once

#include "base/text.h"

#include <stdint.h>

/* Reads all of text as a finite decimal number, with a point or a comma. Returns 0 or -EINVAL. */
int number_parse(struct text text, double *value);

/* 90s, 10m, 1.5h, 2d, 1h30m, or a bare number of seconds: above 0 and under ten years. Returns 0 or -EINVAL.
 */
int number_parse_duration(struct text text, int64_t *ns);

/* What the last digit of a decimal number is worth: 0.001 for "0.250", and 1 for "12". */
double number_resolution(struct text digits);
