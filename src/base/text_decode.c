#include "base/text_decode.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>

const char *text_guess_encoding(struct text start)
{
	if (start.length < 2)
		return NULL;
	if (text_starts(start, TEXT_BOM_UTF16LE) || (start.bytes[0] && !start.bytes[1]))
		return "UTF-16LE";
	return text_starts(start, TEXT_BOM_UTF16BE) || (!start.bytes[0] && start.bytes[1]) ? "UTF-16BE"
	                                                                                   : NULL;
}

ssize_t text_decode(const char *encoding, struct text *in, char *out)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	char *from = (char *)in->bytes, *to = out;
	size_t room = 2 * in->length;

	if ((intptr_t)converter == -1)
		return -ENOTSUP;

	const bool is_broken =
		iconv(converter, &from, &in->length, &to, &room) == (size_t)-1 && errno != EINVAL;

	iconv_close(converter);
	in->bytes = from;
	return is_broken ? -EILSEQ : to - out;
}
