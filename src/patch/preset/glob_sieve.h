/* Rules out most globs without matching them: a name must hold every pair of adjacent bytes that the glob
 * spells out. */
#pragma once

#include "base/text.h"

#include <stdint.h>

enum { GLOB_SIEVE_WORDS = 8 };

/* A bit for each pair, hashed. Starts as zeros. */
struct glob_sieve {
	uint64_t word[GLOB_SIEVE_WORDS];
};

void glob_sieve_add_name(struct glob_sieve *sieve, struct text name);
void glob_sieve_add_pattern(struct glob_sieve *sieve, struct text pattern);

/* False only if there can be no match. */
static inline bool glob_sieve_passes(const struct glob_sieve *pattern, const struct glob_sieve *name)
{
	uint64_t missing = 0;

	for (int i = 0; i < GLOB_SIEVE_WORDS; i++)
		missing |= pattern->word[i] & ~name->word[i];
	return !missing;
}
