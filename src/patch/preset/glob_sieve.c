#include "patch/preset/glob_sieve.h"

#include "base/glob.h"
#include "base/macros.h"
#include "base/random.h"
#include "base/words.h"

void glob_sieve_add_name(struct glob_sieve *sieve, struct text name)
{
	for (size_t i = 1; i < name.length; i++) {
		const uint64_t hash = random_mix(word_lower((unsigned char)name.bytes[i - 1]) << 8 |
		                                 word_lower((unsigned char)name.bytes[i]));

		sieve->word[hash / 64 % GLOB_SIEVE_WORDS] |= UINT64_C(1) << hash % 64;
	}
}

void glob_sieve_add_pattern(struct glob_sieve *sieve, struct text pattern)
{
	size_t start = 0;

	for (size_t i = 0; i < pattern.length;) {
		const struct text rest = { pattern.bytes + i, pattern.length - i };

		if (rest.bytes[0] != '*' && rest.bytes[0] != '?' && rest.bytes[0] != '[') {
			i++;
			continue;
		}
		glob_sieve_add_name(sieve, (struct text){ pattern.bytes + start, i - start });
		i += rest.bytes[0] == '[' ? MAX(glob_set_length(rest), 1) : 1;
		start = i;
	}
	glob_sieve_add_name(sieve, (struct text){ pattern.bytes + start, pattern.length - start });
}
