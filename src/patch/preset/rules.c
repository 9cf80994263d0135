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

static bool remove_rule(struct rules *rules, struct text pattern)
{
	for (size_t i = 0; i < rules->length; i++) {
		if (word_is(pattern, rules->rule[i].pattern)) {
			rules->length--;
			memmove(&rules->rule[i], &rules->rule[i + 1],
			        (rules->length - i) * sizeof(struct rule));
			return true;
		}
	}
	return false;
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
	rule.mapping = *mapping;
	if (!remove_rule(rules, text_of(rule.pattern)) && rules->length == RULES_MAX)
		return problem_set(problem, -ENOSPC, "too many rules: the limit is %d", RULES_MAX);
	rules->rule[rules->length++] = rule;
	return 0;
}

int rules_remove(struct rules *rules, struct text pattern, struct problem *problem)
{
	if (remove_rule(rules, text_trim(pattern)))
		return 0;
	return problem_set(problem, -ENOENT, "no rule has the pattern \"%.*s\"", WORD_QUOTED(pattern));
}

bool rule_matches(const struct rule *rule, struct text type, struct text source)
{
	return glob_match(rule_type_pattern(rule), type) &&
	       (!rule->source_length || glob_match(rule_source_pattern(rule), source));
}

const struct rule *rules_match(const struct rules *rules, struct text type, struct text source)
{
	struct glob_sieve names = { 0 };

	glob_sieve_add_name(&names, type);
	glob_sieve_add_name(&names, source);
	for (size_t i = rules->length; i--;)
		if (glob_sieve_passes(&rules->rule[i].sieve, &names) &&
		    rule_matches(&rules->rule[i], type, source))
			return &rules->rule[i];
	return NULL;
}
