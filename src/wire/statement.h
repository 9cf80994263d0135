/* A database statement as a detail: without its literals, which are many and may be private. */
#pragma once

#include "wire/events.h"

/* "SELECT * FROM t WHERE a = 'x' AND b IN (1, 2)" becomes "SELECT * FROM t WHERE a = ? AND b IN (?)".
 * Comments go, and white space becomes one space. The result is shortened to DETAIL_MAX, and lies in out. */
struct text statement_fold(struct text statement, char out[DETAIL_MAX]);

/* The same where "x" is a string and not a name, and a backslash escapes a quote: in MySQL, and in JSON. */
struct text statement_fold_double_quoted(struct text statement, char out[DETAIL_MAX]);
