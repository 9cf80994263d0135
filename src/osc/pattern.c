/* liblo's matcher takes exponential time, and lets * cross a slash. This one keeps a bit for each length of
 * the name's start that the pattern so far can match. */
#include "osc/pattern.h"

#include "base/words.h"

static struct text after(struct text text, size_t length)
{
	return (struct text){ text.bytes + length, text.length - length };
}

static uint32_t letter(char byte)
{
	return word_lower((unsigned char)byte);
}

bool osc_has_wildcard(struct text pattern)
{
	for (size_t i = 0; i < pattern.length; i++)
		if (strchr("*?[{", pattern.bytes[i]))
			return true;
	return false;
}

bool osc_take_part(struct text *address, struct text *part)
{
	if (!address->length)
		return false;
	*part = after(*address, 1);

	const char *slash = memchr(part->bytes, '/', part->length);

	if (slash)
		part->length = (size_t)(slash - part->bytes);
	*address = after(*address, 1 + part->length);
	return true;
}

static bool set_holds(struct text set, char byte)
{
	const bool is_negated = set.length && set.bytes[0] == '!';

	for (size_t i = is_negated; i < set.length; i++) {
		const uint32_t low = letter(set.bytes[i]);

		if (i + 2 < set.length && set.bytes[i + 1] == '-')
			i += 2;
		if (letter(byte) >= low && letter(byte) <= letter(set.bytes[i]))
			return !is_negated;
	}
	return is_negated;
}

static uint64_t pass_set(uint64_t reached, struct text set, struct text name)
{
	uint64_t allowed = 0;

	for (size_t i = 0; i < name.length; i++)
		allowed |= (uint64_t)(reached >> i & 1 && set_holds(set, name.bytes[i])) << i;
	return allowed << 1;
}

static uint64_t pass_letter(uint64_t reached, char wanted, struct text name)
{
	uint64_t allowed = 0;

	for (; reached; reached &= reached - 1) {
		const size_t at = (size_t)__builtin_ctzll(reached);

		if (at < name.length && letter(name.bytes[at]) == letter(wanted))
			allowed |= UINT64_C(2) << at;
	}
	return allowed;
}

static uint64_t pass_choices(uint64_t reached, struct text choices, struct text name)
{
	uint64_t by_earlier = 0;
	uint64_t by_this = reached;

	for (size_t i = 0; i < choices.length; i++) {
		if (choices.bytes[i] == ',') {
			by_earlier |= by_this;
			by_this = reached;
		} else {
			by_this = pass_letter(by_this, choices.bytes[i], name);
		}
	}
	return by_earlier | by_this;
}

static bool part_matches(struct text pattern, struct text name)
{
	const uint64_t whole = UINT64_C(1) << MIN(name.length, OSC_PART_MAX);
	uint64_t reached = name.length <= OSC_PART_MAX;

	for (size_t step; reached && pattern.length; pattern = after(pattern, step)) {
		const char first = pattern.bytes[0];

		step = 1;
		if (first == '[' || first == '{') {
			const char *end = memchr(pattern.bytes, first == '[' ? ']' : '}', pattern.length);

			if (!end)
				return false;
			step = (size_t)(end - pattern.bytes) + 1;
			reached = (first == '[' ? pass_set : pass_choices)(
				reached, (struct text){ pattern.bytes + 1, step - 2 }, name);
		} else if (first == '*') {
			reached = ~((reached & -reached) - 1);
		} else {
			reached = first == '?' ? reached << 1 : pass_letter(reached, first, name);
		}
		reached &= whole | (whole - 1);
	}
	return (reached & whole) != 0;
}

bool osc_part_matches(struct text pattern, const char *name)
{
	return part_matches(pattern, text_of(name));
}

bool osc_address_matches(struct text pattern, const char *address)
{
	struct text rest = text_of(address);
	struct text wanted;
	struct text name;

	while (osc_take_part(&rest, &name))
		if (!osc_take_part(&pattern, &wanted) || !part_matches(wanted, name))
			return false;
	return !pattern.length;
}
