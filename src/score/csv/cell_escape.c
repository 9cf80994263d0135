#include "score/csv/cell_escape.h"

#include <ctype.h>
#include <stdlib.h>

/* A cell that starts with one of these gets an apostrophe before it. */
#define GUARDED "=+-@'"
/* After this, \xNN stands for a byte. */
#define CODED "'\\"

static bool is_guarded(char byte)
{
	return byte && strchr(GUARDED, byte);
}

/* How much of the text's start is a character that is safe as it is; 0 if none. */
static size_t plain_length(struct text text)
{
	const size_t length = text_character_length(text);
	char shown[TEXT_ESCAPED_SIZE(4)];

	if (text.bytes[0] >= ' ' && text.bytes[0] < 0x7f)
		return 1;
	return length && strlen(text_escape((struct text){ text.bytes, length }, shown, sizeof(shown))) ==
	                               length
	               ? length
	               : 0;
}

static bool needs_coding(struct text text)
{
	for (size_t at = 0, length; at < text.length; at += length) {
		length = plain_length((struct text){ text.bytes + at, text.length - at });
		if (!length)
			return true;
	}
	return text_trim(text).length != text.length;
}

void cell_write(struct text text, FILE *out)
{
	const bool is_coded = needs_coding(text);
	bool is_quoted = false;

	for (size_t i = 0; i < text.length; i++)
		is_quoted |= text.bytes[i] && strchr(",;|\"", text.bytes[i]);
	if (is_quoted)
		putc_unlocked('"', out);
	if (is_coded || (text.length && is_guarded(text.bytes[0])))
		fputs(is_coded ? CODED : "'", out);
	for (size_t at = 0; at < text.length;) {
		const size_t length = plain_length((struct text){ text.bytes + at, text.length - at });
		const char byte = text.bytes[at];

		if (!length || (is_coded && (byte == '\\' || (byte == ' ' && at + 1 == text.length))))
			fprintf(out, "\\x%02x", (unsigned char)byte);
		else if (byte == '"')
			fputs("\"\"", out);
		else
			fwrite_unlocked(text.bytes + at, 1, length, out);
		at += length ? length : 1;
	}
	if (is_quoted)
		putc_unlocked('"', out);
}

struct text cell_unescape(struct text cell, char out[WIRE_TEXT_MAX + 1])
{
	size_t length = 0;

	if (cell.length < 2 || cell.bytes[0] != '\'')
		return cell;
	if (is_guarded(cell.bytes[1]))
		return (struct text){ cell.bytes + 1, cell.length - 1 };
	if (cell.bytes[1] != '\\')
		return cell;
	for (const char *at = cell.bytes + 2, *end = cell.bytes + cell.length;
	     at < end && length <= WIRE_TEXT_MAX; at++) {
		const bool is_code = end - at >= 4 && at[0] == '\\' && at[1] == 'x' &&
		                     isxdigit((unsigned char)at[2]) && isxdigit((unsigned char)at[3]);

		out[length++] = (char)(is_code ? strtol((const char[]){ at[2], at[3], 0 }, NULL, 16) : *at);
		at += is_code ? 3 : 0;
	}
	return (struct text){ out, length };
}
