/* Small steps through untrusted text. None reads past its end, and none depends on the locale. */
#pragma once

#include "base/text.h"

#define TEXT(literal)                                                                                        \
	{                                                                                                    \
		literal, sizeof(literal) - 1                                                                 \
	}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_upper(char c)
{
	return c >= 'A' && c <= 'Z';
}

static inline bool is_letter(char c)
{
	return is_upper((char)(c & ~0x20));
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* As in a host's name, or a key. */
static inline bool is_of_name(char c)
{
	return is_letter(c) || is_digit(c) || c == '-' || c == '.' || c == '_';
}

static inline bool is_one_of(char c, const char *set)
{
	while (*set && *set != c)
		set++;
	return *set;
}

/* The byte there, or 0 outside the text. */
static inline char scan_at(struct text text, size_t index)
{
	return (char)(index < text.length ? text.bytes[index] : '\0');
}

static inline char scan_last(struct text text)
{
	return scan_at(text, text.length - 1);
}

static inline struct text scan_from(struct text text, size_t index)
{
	return index < text.length ? (struct text){ text.bytes + index, text.length - index }
	                           : (struct text){ "", 0 };
}

static inline bool scan_holds(struct text text, const char *part)
{
	return memmem(text.bytes, text.length, part, strlen(part));
}

/* The text from where part first is, or nothing. For a part that starts with a rare byte. */
static inline struct text scan_find(struct text text, const char *part)
{
	for (const char *at; (at = memchr(text.bytes, *part, text.length)); text = scan_from(text, 1)) {
		text = text_from(text, (size_t)(at - text.bytes));
		if (text_starts(text, part))
			return text;
	}
	return (struct text){ "", 0 };
}

/* Whether text starts with that shape, in which 9 is any digit. */
static inline bool scan_fits(struct text text, const char *shape)
{
	for (size_t i = 0; shape[i]; i++)
		if (shape[i] == '9' ? !is_digit(scan_at(text, i)) : scan_at(text, i) != shape[i])
			return false;
	return true;
}

/* Compares with a word in lower case, whatever the case of text. */
static inline bool scan_is(struct text text, struct text lower)
{
	if (text.length != lower.length)
		return false;
	for (size_t i = 0; i < text.length; i++)
		if ((is_upper(text.bytes[i]) ? text.bytes[i] | 0x20 : text.bytes[i]) != lower.bytes[i])
			return false;
	return true;
}

/* Removes and returns the bytes at the start that pass the test. */
static inline struct text scan_take(struct text *text, bool (*passes)(char))
{
	struct text taken = { text->bytes, 0 };

	while (taken.length < text->length && passes(text->bytes[taken.length]))
		taken.length++;
	text->bytes += taken.length;
	text->length -= taken.length;
	return taken;
}

static inline bool scan_is_number(struct text text)
{
	return scan_take(&text, is_digit).length && !text.length;
}

static inline bool is_filled(char c)
{
	return (unsigned char)c > ' ' || !is_blank(c); /* one test for most bytes */
}

/* Removes blanks, and then removes and returns what comes before the next. */
static inline struct text scan_token(struct text *text)
{
	scan_take(text, is_blank);
	return scan_take(text, is_filled);
}

/* Removes the quoted string that text starts with, and returns its inside, still escaped. */
static inline struct text scan_quoted(struct text *text)
{
	const struct text inside = scan_from(*text, 1);
	size_t length = 0;

	while (length < inside.length && inside.bytes[length] != '"')
		length += inside.bytes[length] == '\\' && length + 1 < inside.length ? 2 : 1;
	*text = scan_from(inside, length + 1);
	return (struct text){ inside.bytes, length };
}

/* The number that the first n_digits bytes make, of which there must be at most 9. */
static inline int scan_integer(struct text text, size_t n_digits)
{
	int value = 0;

	for (size_t i = 0; i < n_digits && is_digit(scan_at(text, i)); i++)
		value = 10 * value + (text.bytes[i] - '0');
	return value;
}
