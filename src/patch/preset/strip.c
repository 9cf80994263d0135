#include "patch/preset/strip.h"

enum { HALF_MAX = (RULE_PATTERN_MAX - 1) / 2 };

/* Writes at most HALF_MAX bytes, and returns their end. */
static char *add_literal(char *at, struct text name)
{
	const char *limit = at + HALF_MAX - sizeof("[x]*");

	while (name.length && at < limit) {
		const size_t length = text_character_length(name);
		const unsigned char byte = (unsigned char)name.bytes[0];

		if (!length || byte <= ' ' || byte == 0x7f || byte == '=')
			*at++ = '?';
		else if (strchr("*?[@;#\"'", byte))
			at += sprintf(at, "[%c]", byte);
		else
			at = mempcpy(at, name.bytes, length);
		name = (struct text){ name.bytes + MAX(length, 1), name.length - MAX(length, 1) };
	}
	if (name.length)
		*at++ = '*';
	return at;
}

void strip_pin_cog(struct strip *strip, struct text type, struct text source)
{
	char pattern[RULE_PATTERN_MAX + 1];
	char *end = add_literal(pattern, type);
	struct problem problem;

	if (source.length) {
		*end++ = '@';
		end = add_literal(end, source);
	}
	*strip = (struct strip){ 0 };
	rule_init(&strip->pin, (struct text){ pattern, (size_t)(end - pattern) }, &problem);
}

unsigned strips_holding(const struct strip strips[STRIPS_MAX], struct text type, struct text source)
{
	unsigned holding = 0;

	for (unsigned i = 0; i < STRIPS_MAX; i++)
		if (!strip_is_free(&strips[i]) && rule_matches(&strips[i].pin, type, source))
			holding |= 1U << i;
	return holding;
}

bool strips_silence(const struct strip strips[STRIPS_MAX], unsigned holding)
{
	unsigned muted = 0;
	unsigned soloed = 0;

	for (unsigned i = 0; i < STRIPS_MAX; i++) {
		muted |= (unsigned)strips[i].mute << i;
		soloed |= (unsigned)strips[i].solo << i;
	}
	return (holding & muted) || (soloed && !(holding & soloed));
}
