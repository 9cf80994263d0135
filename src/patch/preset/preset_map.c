#include "patch/preset/preset_map.h"

#include "base/words.h"
#include "patch/preset/preset_keys.h"

#include <errno.h>

static bool is_separator(char byte)
{
	return byte == ' ' || byte == '\t' || byte == ',';
}

static struct text without_trailing_separators(struct text text)
{
	while (text.length && is_separator(text.bytes[text.length - 1]))
		text.length--;
	return text;
}

/* Takes "VALUE KEY=" off the front of rest. A value may hold a space or a comma, as in "-1,5 dB", so it ends
 * only where the next key starts. Returns false if it was the last. */
static bool take_value(struct text *rest, struct text *value, struct text *next_key)
{
	const char *equals = rest->length ? memchr(rest->bytes, '=', rest->length) : NULL;
	const size_t length = equals ? (size_t)(equals - rest->bytes) : rest->length;
	const struct text before = without_trailing_separators((struct text){ rest->bytes, length });
	size_t key_at = before.length;

	while (equals && key_at && !is_separator(before.bytes[key_at - 1]))
		key_at--;
	*value = text_trim(without_trailing_separators((struct text){ before.bytes, key_at }));
	if (!equals)
		return false;
	*next_key = (struct text){ before.bytes + key_at, before.length - key_at };
	*rest = (struct text){ equals + 1, rest->length - length - 1 };
	return true;
}

static int parse_target(struct mapping *mapping, const struct preset *preset, struct text target,
                        struct problem *problem)
{
	struct text value;
	struct text next_key;
	bool has_more = take_value(&target, &value, &next_key);

	if (!value.length && has_more && word_is(next_key, "unit")) {
		*mapping = (struct mapping){ .effect = EFFECT_UNSAID };
		if (take_value(&target, &value, &next_key))
			return problem_set(problem, -EINVAL, "the key \"%.*s\" needs an effect before it",
			                   WORD_QUOTED(next_key));
		return preset_set_mapping(mapping, text_of("unit"), value, problem);
	}
	*mapping = (struct mapping){ 0 };

	int error = preset_find_target(preset, value, &mapping->effect, problem);

	while (!error && has_more) {
		const struct text key = next_key;

		has_more = take_value(&target, &value, &next_key);
		error = preset_set_mapping(mapping, key, value, problem);
	}
	return error;
}

int preset_map(struct preset *preset, struct text pattern, struct text target, struct problem *problem)
{
	struct mapping mapping;
	const int error = parse_target(&mapping, preset, target, problem);

	return error ? error : rules_add(&preset->rules, pattern, &mapping, problem);
}

int preset_map_option(struct preset *preset, const char *map, struct problem *problem)
{
	const struct text pattern = { map, strcspn(map, "=") };
	const int error = preset_map(preset, pattern, text_of(map + pattern.length + 1), problem);

	return error ? problem_prefix(problem, error, "--map %.80s: ", map) : 0;
}
