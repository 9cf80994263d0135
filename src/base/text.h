/* Borrowed, untrusted bytes that are meant to be UTF-8, and ways to show them safely. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Not terminated, and may hold any byte. */
struct text {
	const char *bytes;
	size_t length;
};

#define TEXT_BOM_UTF8 "\xef\xbb\xbf"
#define TEXT_BOM_UTF16LE "\xff\xfe"
#define TEXT_BOM_UTF16BE "\xfe\xff"

/* Room for text_escape() to show that many bytes whole. */
#define TEXT_ESCAPED_SIZE(length) (4 * (length) + 1)

static inline struct text text_of(const char *string)
{
	return (struct text){ string, strlen(string) };
}

static inline bool text_equal(struct text a, struct text b)
{
	return a.length == b.length && (!a.length || !memcmp(a.bytes, b.bytes, a.length));
}

/* In either letter case. */
static inline bool text_is_word(struct text text, const char *word)
{
	return text.length == strlen(word) && !strncasecmp(text.bytes, word, text.length);
}

/* What follows the first index bytes, which text must have. */
static inline struct text text_from(struct text text, size_t index)
{
	return (struct text){ text.bytes + index, text.length - index };
}

static inline bool text_starts(struct text text, const char *start)
{
	return text.length >= strlen(start) && !memcmp(text.bytes, start, strlen(start));
}

static inline bool text_ends(struct text text, const char *end)
{
	return text.length >= strlen(end) && text_starts(text_from(text, text.length - strlen(end)), end);
}

static inline struct text text_without_bom(struct text text)
{
	if (text_starts(text, TEXT_BOM_UTF16LE) || text_starts(text, TEXT_BOM_UTF16BE))
		return text_from(text, 2);
	return text_starts(text, TEXT_BOM_UTF8) ? text_from(text, 3) : text;
}

/* Returns the copy, which is not terminated. out must have room. */
static inline struct text text_copy(char *out, struct text text)
{
	if (text.length)
		memcpy(out, text.bytes, text.length);
	return (struct text){ out, text.length };
}

/* As text_copy(), and moves *end past the copy. */
static inline struct text text_append(char **end, struct text text)
{
	const struct text copy = text_copy(*end, text);

	*end += text.length;
	return copy;
}

/* Orders two struct text, for tsearch() and qsort(): by length, then by bytes. */
static inline int text_compare(const void *a, const void *b)
{
	const struct text *first = a;
	const struct text *second = b;

	if (first->length != second->length)
		return first->length < second->length ? -1 : 1;
	return first->length ? memcmp(first->bytes, second->bytes, first->length) : 0;
}

/* The length of the well-formed character that text starts with, or 0. */
size_t text_character_length(struct text text);

/* At most limit bytes, cut at a character boundary. */
struct text text_shorten(struct text text, size_t limit);

/* Without white space at either end. */
struct text text_trim(struct text text);

/* Fills out with a terminated copy that a terminal cannot obey: control characters, direction overrides
 * and stray bytes become \xNN. Cuts what does not fit. Returns out. */
char *text_escape(struct text text, char *out, size_t size);

/* Writes a JSON string, quotes included, that is also safe in a terminal. Stray bytes become U+FFFD. */
void text_write_json(struct text text, FILE *out);
