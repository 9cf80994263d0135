#include "wire/statement.h"

#include "base/macros.h"

#include <ctype.h>

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static bool is_letter(char byte)
{
	return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '_' || (byte & 0x80);
}

static size_t word_length(struct text text)
{
	size_t n = 0;

	while (n < text.length && (is_letter(text.bytes[n]) || is_digit(text.bytes[n])))
		n++;
	return n;
}

/* A statement may have been cut, so whatever is not closed runs to the end. */
static size_t length_through(struct text text, size_t from, struct text closer)
{
	const char *found = memmem(text.bytes + from, text.length - from, closer.bytes, closer.length);

	return found ? (size_t)(found - text.bytes) + closer.length : text.length;
}

static size_t quoted_length(struct text text, bool has_escapes)
{
	for (size_t n = 1; n < text.length; n++) {
		const bool is_quote = text.bytes[n] == text.bytes[0];

		if (is_quote && (n + 1 == text.length || text.bytes[n + 1] != text.bytes[0]))
			return n + 1;
		n += is_quote || (has_escapes && text.bytes[n] == '\\');
	}
	return text.length;
}

/* PostgreSQL's comments nest. A quote in the rest of one would turn every later string inside out. */
static size_t comment_length(struct text text, bool nests)
{
	size_t n = 2;

	for (size_t depth = 1; depth && n < text.length;) {
		const bool opens = nests && text_starts(text_from(text, n), "/*");
		const bool closes = text_starts(text_from(text, n), "*/");

		depth = depth + opens - closes;
		n += opens || closes ? 2 : 1;
	}
	return n;
}

/* Of white space or a comment, or 0. */
static size_t blank_length(struct text text, bool comments_nest)
{
	if (text_starts(text, "--"))
		return length_through(text, 2, text_of("\n"));
	if (text_starts(text, "/*"))
		return comment_length(text, comments_nest);
	return (unsigned char)text.bytes[0] <= ' ';
}

/* Cassandra writes a UUID without quotes. */
static size_t uuid_length(struct text text)
{
	static const char shape[] = "00000000-0000-0000-0000-000000000000";

	if (text.length < strlen(shape))
		return 0;
	for (size_t i = 0; shape[i]; i++)
		if (shape[i] == '-' ? text.bytes[i] != '-' : !isxdigit((unsigned char)text.bytes[i]))
			return 0;
	return strlen(shape);
}

/* Takes in 1.5e-3 and 0xff. */
static size_t number_length(struct text text)
{
	size_t n = 1;

	for (;;) {
		n += word_length(text_from(text, n));
		if (n + 1 >= text.length || !strchr(".-+", text.bytes[n]) || !is_digit(text.bytes[n + 1]))
			return n;
		n++;
	}
}

/* $1, or PostgreSQL's $tag$string$tag$, or 0. */
static size_t dollar_length(struct text text)
{
	const size_t n = 1 + word_length(text_from(text, 1));

	if (n > 1 && is_digit(text.bytes[1]))
		return n;
	if (n < text.length && text.bytes[n] == '$')
		return length_through(text, n + 1, (struct text){ text.bytes, n + 1 });
	return 0;
}

/* Of a literal or a placeholder, or 0. before is the last byte kept that is not a space. */
static size_t literal_length(struct text text, char before, bool is_double_quoted)
{
	const char first = text.bytes[0];
	const char second = (char)(text.length > 1 ? text.bytes[1] : ' ');

	if (first == '\'' || (first == '"' && is_double_quoted))
		return quoted_length(text, is_double_quoted);
	if (second == '\'' && strchr("EeNnXxBb", first))
		return 1 + quoted_length(text_from(text, 1), is_double_quoted || (first | 0x20) == 'e');
	if (uuid_length(text))
		return uuid_length(text);
	if (is_digit(first) || (is_digit(second) && first == '-' && strchr("=<>(,+*/", before)))
		return number_length(text);
	return first == '$' ? dollar_length(text) : first == '?';
}

/* Lists of any length are one detail: "?, ?" becomes "?", and "(?), (?)" becomes "(?)". */
static size_t without_repeat(struct text folded)
{
	static const struct {
		const char *repeat, *kept;
	} lists[] = { { "?, ?", "?" }, { "?,?", "?" }, { "(?), (?)", "(?)" }, { "(?),(?)", "(?)" } };

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		if (text_ends(folded, lists[i].repeat))
			return folded.length - strlen(lists[i].repeat) + strlen(lists[i].kept);
	return folded.length;
}

static bool is_json_key(struct text rest, size_t length)
{
	const struct text after = text_from(rest, length);

	return rest.bytes[0] == '"' && (text_starts(after, ":") || text_starts(after, " :"));
}

static struct text fold(struct text rest, bool is_double_quoted, char out[DETAIL_MAX])
{
	char folded[DETAIL_MAX + 16];
	size_t length = 0;
	char before = '(';

	for (size_t n; rest.length && length < sizeof(folded); rest = text_from(rest, n)) {
		if ((n = blank_length(rest, !is_double_quoted))) {
			if (length && folded[length - 1] != ' ')
				folded[length++] = ' ';
			continue;
		}
		if ((n = literal_length(rest, before, is_double_quoted)) && !is_json_key(rest, n)) {
			folded[length++] = '?';
		} else {
			const bool is_name = rest.bytes[0] == '"' || rest.bytes[0] == '`';

			n = is_name ? quoted_length(rest, is_double_quoted) : word_length(rest);
			n = CLAMP(n, 1, sizeof(folded) - length);
			length += text_copy(folded + length, (struct text){ rest.bytes, n }).length;
		}
		before = folded[length - 1];
		if (before == '?' || before == ')')
			length = without_repeat((struct text){ folded, length });
	}
	while (length && (folded[length - 1] == ' ' || folded[length - 1] == ';'))
		length--;
	return text_copy(out, text_shorten((struct text){ folded, length }, DETAIL_MAX));
}

struct text statement_fold(struct text statement, char out[DETAIL_MAX])
{
	return fold(statement, false, out);
}

struct text statement_fold_double_quoted(struct text statement, char out[DETAIL_MAX])
{
	return fold(statement, true, out);
}
