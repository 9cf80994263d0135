#include "wire/detail.h"

#include "base/macros.h"

#define ID "{id}"

enum { HEX_ID_MIN = 8, TOKEN_MIN = 20, TOKEN_DIGITS_MIN = 3 };

/* A number, a UUID, a hash or a random token. "v2" and "utf8" are none. */
static bool is_id(const char *bytes, size_t length)
{
	size_t n_digits = 0, n_hex = 0, n_dashes = 0;

	for (size_t i = 0; i < length; i++) {
		n_digits += bytes[i] >= '0' && bytes[i] <= '9';
		n_hex += (bytes[i] | 0x20) >= 'a' && (bytes[i] | 0x20) <= 'f';
		n_dashes += bytes[i] == '-';
	}
	return n_digits && (n_digits + n_dashes == length ||
	                    (n_digits + n_hex + n_dashes == length && length >= HEX_ID_MIN) ||
	                    (length >= TOKEN_MIN && n_digits >= TOKEN_DIGITS_MIN && n_dashes < 2));
}

static bool ends_segment(char byte)
{
	return byte == '/' || byte == '?' || byte == '.' || byte == ' ' || byte == ',' || byte == ';';
}

static bool is_address(const char *at, const char *start)
{
	return at - start >= 2 && at[-2] == '/';
}

/* A segment that was cut may look like an id, which the next hop would fold into another detail. */
static struct text shorten(struct text folded)
{
	struct text kept = text_shorten(folded, DETAIL_MAX);
	size_t start = kept.length;

	if (kept.length == folded.length)
		return kept;
	while (start && !ends_segment(kept.bytes[start - 1]))
		start--;
	if (start && kept.bytes[start - 1] == '/' && is_id(kept.bytes + start, kept.length - start))
		kept.length = start;
	return kept;
}

struct text detail_fold(struct text name, char out[DETAIL_MAX])
{
	char folded[2 * DETAIL_MAX];
	const char *at = name.bytes;
	size_t length = 0;
	bool is_path = false;

	for (size_t left = name.length; left && length <= DETAIL_MAX && !(is_path && *at == '?');) {
		const bool starts_segment = *at == '/';
		size_t n = 0;

		is_path = starts_segment || (is_path && *at != ' ');
		folded[length++] = *at++;
		left--;
		while (starts_segment && n < left && !ends_segment(at[n]))
			n++;
		if (n && !is_address(at, name.bytes) && is_id(at, n)) {
			length = (size_t)((char *)mempcpy(folded + length, ID, strlen(ID)) - folded);
			at += n;
			left -= n;
		}
	}
	return text_copy(out, shorten((struct text){ folded, length }));
}
