#include "base/text.h"

#include <stdint.h>

static bool is_continuation(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

/* Returns the first character's length, or 0 if it is malformed. */
static size_t decode(struct text text, uint32_t *code)
{
	static const uint32_t lowest[] = { 0, 0, 0x80, 0x800, 0x10000 };

	if (!text.length)
		return 0;
	*code = (unsigned char)text.bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code >= 0xf8)
		return 0;

	const size_t length = *code < 0xe0 ? 2 : *code < 0xf0 ? 3 : 4;

	if (length > text.length)
		return 0;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if (!is_continuation(text.bytes[i]))
			return 0;
		*code = *code << 6 | ((unsigned char)text.bytes[i] & 0x3f);
	}
	if (*code < lowest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

static bool steers_terminal(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

size_t text_character_length(struct text text)
{
	uint32_t code;

	return decode(text, &code);
}

struct text text_shorten(struct text text, size_t limit)
{
	if (text.length <= limit)
		return text;
	text.length = limit;
	while (text.length && limit - text.length < 3 && is_continuation(text.bytes[text.length]))
		text.length--;
	return text;
}

static bool is_space(char byte)
{
	return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

struct text text_trim(struct text text)
{
	while (text.length && is_space(text.bytes[0]))
		text = text_from(text, 1);
	while (text.length && is_space(text.bytes[text.length - 1]))
		text.length--;
	return text;
}

char *text_escape(struct text text, char *out, size_t size)
{
	size_t used = 0;

	while (text.length) {
		uint32_t code;
		const size_t length = decode(text, &code);
		const bool is_plain = length && !steers_terminal(code);
		const size_t width = is_plain ? length : 4;

		if (used + width >= size)
			break;
		if (is_plain)
			memcpy(out + used, text.bytes, length);
		else
			snprintf(out + used, size - used, "\\x%02x", (unsigned char)text.bytes[0]);
		used += width;
		text = text_from(text, is_plain ? length : 1);
	}
	out[used] = '\0';
	return out;
}

void text_write_json(struct text text, FILE *out)
{
	fputc('"', out);
	while (text.length) {
		uint32_t code;
		const size_t length = decode(text, &code);

		if (!length)
			fputs("\\ufffd", out);
		else if (steers_terminal(code))
			fprintf(out, "\\u%04x", code);
		else if (code == '"' || code == '\\')
			fprintf(out, "\\%c", (char)code);
		else
			fwrite(text.bytes, 1, length, out);
		text = text_from(text, length ? length : 1);
	}
	fputc('"', out);
}
