#include "probes/log/route.h"

#include "probes/log/scan.h"

enum { METHOD_MAX = 16, PATH_MAX_READ = 2 * DETAIL_MAX };

static bool is_of_path(char c)
{
	return is_filled(c) && c != '?' && c != '#' && c != ';' && c != '"';
}

static bool is_before_path(char c)
{
	return is_blank(c) || c == '"';
}

static bool is_of_host(char c)
{
	return is_of_path(c) && c != '/';
}

/* JSON may write a slash as \/. */
static char *append_unescaped(char *out, struct text text)
{
	for (size_t i = 0; i < text.length; i++)
		if (text.bytes[i] != '\\' || scan_at(text, i + 1) != '/')
			*out++ = text.bytes[i];
	return out;
}

struct text route_of(struct text request, struct text method, char out[DETAIL_MAX])
{
	char unescaped[PATH_MAX_READ], joined[METHOD_MAX + 1 + PATH_MAX_READ];
	char *end = joined;

	if (!request.length)
		return text_of("");
	if (is_upper(scan_at(request, 0)))
		method = scan_take(&request, is_upper);
	scan_take(&request, is_before_path);

	struct text path = text_shorten(scan_take(&request, is_of_path), PATH_MAX_READ);

	if (memchr(path.bytes, '\\', path.length))
		path = (struct text){ unescaped, (size_t)(append_unescaped(unescaped, path) - unescaped) };
	if (text_starts(path, "http://") || text_starts(path, "https://")) {
		path = scan_from(scan_find(path, "//"), 2);
		scan_take(&path, is_of_host);
		path = path.length ? path : text_of("/");
	}
	if (scan_at(path, 0) != '/' || method.length > METHOD_MAX)
		return text_of("");
	if (method.length)
		end = mempcpy(mempcpy(end, method.bytes, method.length), " ", 1);
	end = mempcpy(end, path.bytes, path.length);
	return text_copy(out, text_shorten((struct text){ joined, (size_t)(end - joined) }, DETAIL_MAX));
}
