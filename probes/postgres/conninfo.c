#include "probes/postgres/conninfo.h"

#include <libpq-fe.h>
#include <string.h>

/* An unescaped @ or / in a URI's password leaves the rest of it in the host, the port or the database. */
static bool is_misplaced(const PQconninfoOption *option, bool is_uri)
{
	const char *value = option->val;

	if (!value || !*value)
		return false;
	if (!strcmp(option->keyword, "port"))
		return value[strspn(value, "0123456789, ")];
	if (!strcmp(option->keyword, "host"))
		return is_uri && *value != '/' && strchr(value + 1, '@');
	return !strcmp(option->keyword, "dbname") && is_uri && strchr(value, '@');
}

bool conninfo_is_valid(const char *conninfo)
{
	const bool is_uri = strstr(conninfo, "://") == conninfo + strcspn(conninfo, ":= ");

	if (!is_uri && !strchr(conninfo, '='))
		return !strchr(conninfo, '@');

	PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
	bool is_valid = options;

	for (const PQconninfoOption *option = options; is_valid && option->keyword; option++)
		is_valid = !is_misplaced(option, is_uri);
	PQconninfoFree(options);
	return is_valid;
}
