#include "patch/preset/rules.h"

#include "base/glob.h"
#include "base/words.h"

#include <errno.h>

/* Refuses what a line of a preset could not hold, so that every rule can be saved. */
static const char *fault_in_characters(struct text pattern)
{
	for (size_t i = 0; i < pattern.length; i++) {
		const unsigned char byte = (unsigned char)pattern.bytes[i];

		if (byte < ' ' || byte == 0x7f)
			return "holds a control character; ? matches one";
		if (byte == '=')
			return "holds \"=\"; ? matches one";
		if ((byte == ';' || byte == '#') && (!i || pattern.bytes[i - 1] == ' '))
			return "holds the start of a comment; write [;] or [#]";
	}
	return NULL;
}

/* Finds the first @ outside a set. Returns what is wrong with the pattern, or NULL. */
static const char *split(struct rule *rule, struct text pattern)
{
	size_t at = pattern.length;

	for (size_t i = 0, step; i < pattern.length; i += step) {
		const struct text rest = { pattern.bytes + i, pattern.length - i };

		step = rest.bytes[0] == '[' ? glob_set_length(rest) : 1;
		if (!step)
			return "has a [ without a ]; write [[] for the character";
		if (rest.bytes[0] == '@')
			at = MIN(at, i);
	}
	if (!at)
		return "has no type; * matches any";
	if (at + 1 == pattern.length)
		return "has no source after its @";
	rule->type_length = (uint16_t)at;
	rule->source_length = (uint16_t)(at < pattern.length ? pattern.length - at - 1 : 0);
	return fault_in_characters(pattern);
}

struct text rule_type_pattern(const struct rule *rule)
{
	return (struct text){ rule->pattern, rule->type_length };
}

struct text rule_source_pattern(const struct rule *rule)
{
	return (struct text){ rule->pattern + rule->type_length + 1, rule->source_length };
}

/* Returns its index, or the number of rules. */
static size_t find_rule(const struct rules *rules, struct text pattern, bool gives_unit)
{
	size_t i = 0;

	while (i < rules->length && !(rules->rule[i].mapping.unit.is_set == gives_unit &&
	                              word_is(pattern, rules->rule[i].pattern)))
		i++;
	return i;
}

static bool remove_rule(struct rules *rules, struct text pattern, bool gives_unit)
{
	const size_t i = find_rule(rules, pattern, gives_unit);

	if (i == rules->length)
		return false;
	rules->length--;
	memmove(&rules->rule[i], &rules->rule[i + 1], (rules->length - i) * sizeof(struct rule));
	return true;
}

static void put_last(struct rules *rules, struct rule *rule, struct mapping mapping)
{
	remove_rule(rules, text_of(rule->pattern), mapping.unit.is_set);
	rule->mapping = mapping;
	rules->rule[rules->length++] = *rule;
	rules->may_give_units |= mapping.unit.is_set;
}

int rule_init(struct rule *out, struct text pattern, struct problem *problem)
{
	struct rule rule = { 0 };

	pattern = text_trim(pattern);
	if (pattern.length > RULE_PATTERN_MAX)
		return problem_set(problem, -ENAMETOOLONG, "the pattern is longer than the limit of %d bytes",
		                   RULE_PATTERN_MAX);

	const char *fault = split(&rule, pattern);

	if (fault)
		return problem_set(problem, -EINVAL, "the pattern \"%.*s\" %s", WORD_QUOTED(pattern), fault);
	memcpy(rule.pattern, pattern.bytes, pattern.length);
	glob_sieve_add_pattern(&rule.sieve, rule_type_pattern(&rule));
	glob_sieve_add_pattern(&rule.sieve, rule_source_pattern(&rule));
	*out = rule;
	return 0;
}

int rules_add(struct rules *rules, struct text pattern, const struct mapping *mapping,
              struct problem *problem)
{
	struct rule rule;
	const int error = rule_init(&rule, pattern, problem);

	if (error)
		return error;

	const bool has_effect = mapping->effect != EFFECT_UNSAID;
	const bool has_unit = mapping->unit.is_set;
	struct mapping sound = *mapping;
	size_t length = rules->length;

	length += has_effect && find_rule(rules, text_of(rule.pattern), false) == rules->length;
	length += has_unit && find_rule(rules, text_of(rule.pattern), true) == rules->length;
	if (length > RULES_MAX)
		return problem_set(problem, -ENOSPC, "too many rules: the limit is %d", RULES_MAX);
	sound.unit = (struct optional_unit){ 0 };
	if (has_effect)
		put_last(rules, &rule, sound);
	if (has_unit)
		put_last(rules, &rule, (struct mapping){ .effect = EFFECT_UNSAID, .unit = mapping->unit });
	return 0;
}

int rules_remove(struct rules *rules, struct text pattern, struct problem *problem)
{
	const bool had_unit = remove_rule(rules, text_trim(pattern), true);

	if (remove_rule(rules, text_trim(pattern), false) || had_unit)
		return 0;
	return problem_set(problem, -ENOENT, "no rule has the pattern \"%.*s\"", WORD_QUOTED(pattern));
}

bool rule_matches(const struct rule *rule, struct text type, struct text source)
{
	return glob_match(rule_type_pattern(rule), type) &&
	       (!rule->source_length || glob_match(rule_source_pattern(rule), source));
}

static const struct rule *match(const struct rules *rules, struct text type, struct text source,
                                bool gives_unit)
{
	struct glob_sieve names = { 0 };

	glob_sieve_add_name(&names, type);
	glob_sieve_add_name(&names, source);
	for (size_t i = rules->length; i--;)
		if (glob_sieve_passes(&rules->rule[i].sieve, &names) &&
		    rules->rule[i].mapping.unit.is_set == gives_unit &&
		    rule_matches(&rules->rule[i], type, source))
			return &rules->rule[i];
	return NULL;
}

const struct rule *rules_match(const struct rules *rules, struct text type, struct text source)
{
	return match(rules, type, source, false);
}

enum unit rules_unit(const struct rules *rules, struct text type, struct text source)
{
	const struct rule *rule = rules->may_give_units ? match(rules, type, source, true) : NULL;

	return rule ? rule->mapping.unit.value : UNIT_NONE;
}
