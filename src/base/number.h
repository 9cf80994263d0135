/* Numbers as people type them. */
#pragma once

#include "base/text.h"

/* Reads all of text as a finite decimal number, with a point or a comma. Returns 0 or -EINVAL. */
int number_parse(struct text text, double *value);
