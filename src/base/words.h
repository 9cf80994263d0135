/* Names that people type in any letter case, and lists of the known ones for a message. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

/* The arguments of "%.*s" that quote enough of a text to recognise it. */
#define WORD_QUOTED(text) (int)text_shorten(text, 80).length, (text).bytes

/* Only ASCII letters have a case here, so that no locale changes what a preset means. */
static inline uint32_t word_lower(uint32_t code)
{
	return code >= 'A' && code <= 'Z' ? code + ('a' - 'A') : code;
}

bool word_is(struct text text, const char *word);

/* "yes", "off" and the like. Returns 0 or -EINVAL. */
int word_switch(struct text text, bool *is_on);

/* Starts the message 'unknown WHAT "TEXT"; known:', which each word_list() continues. Returns -ENOENT. */
int word_unknown(struct problem *problem, const char *what, struct text text);
void word_list(struct problem *problem, const char *word);
