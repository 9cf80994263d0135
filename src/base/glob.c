#include "base/glob.h"

#include "base/words.h"

static void skip(struct text *text, size_t length)
{
	text->bytes += length;
	text->length -= length;
}

/* A character's bytes as one number, which sorts as its code point does. A stray byte is a character. */
static uint32_t take_character(struct text *text)
{
	uint32_t code = (unsigned char)text->bytes[0];
	const size_t length = code < 0x80 ? 1 : text_character_length(*text);

	for (size_t i = 1; i < length; i++)
		code = code << 8 | (unsigned char)text->bytes[i];
	skip(text, length ? length : 1);
	return code;
}

static bool is_negated(struct text set)
{
	return set.length > 1 && (set.bytes[1] == '!' || set.bytes[1] == '^');
}

size_t glob_set_length(struct text pattern)
{
	/* The first member may be a closing bracket. */
	for (size_t i = is_negated(pattern) ? 3 : 2; i < pattern.length; i++)
		if (pattern.bytes[i] == ']')
			return i + 1;
	return 0;
}

static bool set_holds(struct text set, uint32_t lower)
{
	const uint32_t upper = lower >= 'a' && lower <= 'z' ? lower - ('a' - 'A') : lower;
	const bool negated = is_negated(set);

	skip(&set, negated ? 2 : 1);
	set.length--;
	while (set.length) {
		const uint32_t first = take_character(&set);
		uint32_t last = first;

		if (set.length > 1 && set.bytes[0] == '-') {
			skip(&set, 1);
			last = take_character(&set);
		}
		if ((lower >= first && lower <= last) || (upper >= first && upper <= last))
			return !negated;
	}
	return negated;
}

/* Consumes one element of the pattern, which is not a star, and one character of the name. */
static bool match_one(struct text *pattern, struct text *name)
{
	const uint32_t lower = word_lower(take_character(name));

	if (pattern->bytes[0] == '[') {
		const struct text set = { pattern->bytes, glob_set_length(*pattern) };

		skip(pattern, set.length);
		return set.length && set_holds(set, lower);
	}

	const uint32_t wanted = take_character(pattern);

	return wanted == '?' || word_lower(wanted) == lower;
}

/* Only the latest star is ever tried again: whatever an earlier one could take, it can take too. */
bool glob_match(struct text pattern, struct text name)
{
	struct text after_star = { 0 }, name_at_star = { 0 };

	while (pattern.length || name.length) {
		if (pattern.length && pattern.bytes[0] == '*') {
			skip(&pattern, 1);
			if (!pattern.length)
				return true;
			after_star = pattern;
			name_at_star = name;
		} else if (!name.length) {
			return false;
		} else if (!pattern.length || !match_one(&pattern, &name)) {
			if (!name_at_star.length)
				return false;
			take_character(&name_at_star);
			pattern = after_star;
			name = name_at_star;
		}
	}
	return true;
}
