/* Rules, PATTERN = EFFECT: which effect a cog gets. The last that matches wins. */
#pragma once

#include "base/problem.h"
#include "base/text.h"
#include "patch/preset/glob_sieve.h"

enum { RULES_MAX = 1024, RULE_PATTERN_MAX = 511, EFFECT_NONE = -1 };

/* A whole number that a rule may leave out. */
struct midi_number {
	bool is_set;
	uint8_t value;
};

/* What a rule gives the cogs that it matches. */
struct mapping {
	int effect;      /* an index into the preset's effects, or EFFECT_NONE */
	float ratio;     /* events for each sound; 0 means 1 */
	float db, pitch; /* pitch is in semitones */
	struct midi_number note, channel, cc;
};

struct rule {
	char pattern[RULE_PATTERN_MAX + 1];  /* a case-insensitive glob, type[@source] */
	uint16_t type_length, source_length; /* of its halves; 0 without a source */
	struct mapping mapping;
	struct glob_sieve sieve; /* of both halves */
};

struct rules {
	size_t length;
	struct rule rule[RULES_MAX];
};

/* Fills in all but the mapping. Returns 0, or -errno having changed nothing. */
int rule_init(struct rule *out, struct text pattern, struct problem *problem);
struct text rule_type_pattern(const struct rule *rule);
struct text rule_source_pattern(const struct rule *rule);
bool rule_matches(const struct rule *rule, struct text type, struct text source);

/* Adds a rule last. A repeated pattern replaces its rule. Returns 0, or -errno having changed nothing. */
int rules_add(struct rules *rules, struct text pattern, const struct mapping *mapping,
              struct problem *problem);

/* Returns 0 or -ENOENT. */
int rules_remove(struct rules *rules, struct text pattern, struct problem *problem);

/* The winning rule, or NULL. Each rule costs at most what glob_match() says. */
const struct rule *rules_match(const struct rules *rules, struct text type, struct text source);
