/* Decimal numbers kept exact: a double would round an epoch time to a quarter of a microsecond. */
#pragma once

#include "base/text.h"

#include <stdint.h>

struct decimal {
	uint64_t digits; /* the first 19 that count */
	int exponent;    /* of ten */
	bool is_negative;
	char mark;           /* '.', ',' or 0 */
	bool may_be_grouped; /* such as 1,234, where the mark might separate thousands */
};

/* Reads all of text: a sign, digits with a point or a comma, and an exponent. */
bool decimal_parse(struct text text, struct decimal *decimal);

/* The magnitude times 10^power, rounded. False if that does not fit. */
bool decimal_round(const struct decimal *decimal, int power, uint64_t *out);
bool decimal_scale(const struct decimal *decimal, int power, int64_t *out);

double decimal_value(const struct decimal *decimal);
