/* Checks a connection string before libpq can quote a part of it, which may be the password, in an error. */
#pragma once

#include <stdbool.h>

/* Whether it is a database's name, KEYWORD=VALUE pairs or a URI, with no stray piece of a password. */
bool conninfo_is_valid(const char *conninfo);
