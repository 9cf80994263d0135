/* A controller's strip: it holds a cog, or all that match a pattern, and can mute or solo them. */
#pragma once

#include "patch/preset/rules.h"

/* People number them from 1. */
enum { STRIPS_MAX = 16 };

/* All zeros while it is free. */
struct strip {
	struct rule pin; /* set by rule_init(); its mapping is not used */
	bool mute, solo;
};

static inline bool strip_is_free(const struct strip *strip)
{
	return !strip->pin.type_length;
}

/* Pins it to just that cog, as nearly as a pattern can say. */
void strip_pin_cog(struct strip *strip, struct text type, struct text source);

/* A bit for each strip that holds the cog. */
unsigned strips_holding(const struct strip strips[STRIPS_MAX], struct text type, struct text source);

/* Whether a cog that those strips hold is muted, or left out by a solo. */
bool strips_silence(const struct strip strips[STRIPS_MAX], unsigned holding);
