/* Rules, PATTERN = EFFECT: which effect a cog gets. The last that matches wins. A rule that gives a unit is
 * kept apart, so that units and effects never override each other. */
#pragma once

#include "base/problem.h"
#include "base/text.h"
#include "patch/preset/glob_sieve.h"
#include "wire/quality.h"

enum { RULES_MAX = 1024, RULE_PATTERN_MAX = 511, EFFECT_NONE = -1, EFFECT_UNSAID = -2 };

/* A whole number that a rule may leave out. */
struct midi_number {
	bool is_set;
	uint8_t value;
};

struct optional_unit {
	bool is_set;
	enum unit value;
};

/* What a rule gives the cogs that it matches. */
struct mapping {
	int effect;      /* an index into the preset's effects, or EFFECT_NONE; EFFECT_UNSAID with a unit */
	float ratio;     /* events for each sound; 0 means 1 */
	float db, pitch; /* pitch is in semitones */
	float floor;     /* quality is squeezed into the range from here to 1 */
	bool plain;      /* it has no slow tail, and incidents leave its level alone */
	bool variety;    /* each new type gets a note and a timbre unlike the last */
	struct midi_number note, channel, cc;
	struct optional_unit unit;
};

struct rule {
	char pattern[RULE_PATTERN_MAX + 1];  /* a case-insensitive glob, type[@source] */
	uint16_t type_length, source_length; /* of its halves; 0 without a source */
	struct mapping mapping;
	struct glob_sieve sieve; /* of both halves */
};

struct rules {
	size_t length;
	bool may_give_units; /* false spares the search for one */
	struct rule rule[RULES_MAX];
};

/* Fills in all but the mapping. Returns 0, or -errno having changed nothing. */
int rule_init(struct rule *out, struct text pattern, struct problem *problem);
struct text rule_type_pattern(const struct rule *rule);
struct text rule_source_pattern(const struct rule *rule);
bool rule_matches(const struct rule *rule, struct text type, struct text source);

/* Adds a rule last, or two for an effect and a unit. A repeated pattern replaces its rule of the same kind.
 * Returns 0, or -errno having changed nothing. */
int rules_add(struct rules *rules, struct text pattern, const struct mapping *mapping,
              struct problem *problem);

/* Removes both kinds. Returns 0 or -ENOENT. */
int rules_remove(struct rules *rules, struct text pattern, struct problem *problem);

/* The winning rule for an effect, or NULL. Each rule costs at most what glob_match() says. */
const struct rule *rules_match(const struct rules *rules, struct text type, struct text source);

/* What the last matching rule with a unit says, or UNIT_NONE. */
enum unit rules_unit(const struct rules *rules, struct text type, struct text source);
