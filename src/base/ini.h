/* The lines of an INI file, as people save them. A key may be a glob, with brackets and colons. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

enum ini_item { INI_END, INI_SECTION, INI_SETTING };

struct ini {
	struct text rest;
	unsigned line;
	bool is_in_section, has_title;
	struct text key, value; /* the latest item: "key = value", or "[key value]" */
};

/* Borrows UTF-8 text. */
void ini_init(struct ini *ini, struct text text);

/* Returns the next enum ini_item, or -EINVAL for the line that ini->line names. */
int ini_next(struct ini *ini, struct problem *problem);

/* Takes off white space, the no-break spaces that come with text from a web page, and byte order marks. */
struct text ini_trim(struct text text);

/* Writes a setting, with the quotes that it needs to be read back the same. Returns 0, or -EINVAL if none
 * will do. */
int ini_write(FILE *out, const char *key, const char *value, struct problem *problem);
