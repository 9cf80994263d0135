#include "base/number.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

int number_parse(struct text text, double *value)
{
	char copy[128];
	char *end;

	if (!text.length || text.length >= sizeof(copy))
		return -EINVAL;
	memcpy(copy, text.bytes, text.length);
	copy[text.length] = '\0';
	/* strtod alone would take hexadecimal, "nan" and leading space. */
	if (strspn(copy, "0123456789+-.,eE") != text.length)
		return -EINVAL;

	char *comma = strchr(copy, ',');

	if (comma)
		*comma = '.';

	const double parsed = strtod(copy, &end);

	if (*end || !isfinite(parsed))
		return -EINVAL;
	*value = parsed;
	return 0;
}
