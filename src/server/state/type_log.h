/* The lines that announce each type the first time it is heard, waiting to be printed. */
#pragma once

#include "base/text.h"

enum { TYPE_LOG_TYPES_MAX = 10000 };

struct type_log;

/* NULL without memory. */
struct type_log *type_log_new(void);
void type_log_free(struct type_log *type_log);

/* Says nothing of a type that it has announced, or after TYPE_LOG_TYPES_MAX. If nobody takes the lines, a
 * type has to wait for its next source. */
void type_log_announce(struct type_log *type_log, struct text type, const char *effect);

/* Moves as many whole lines as fit into out, and returns their length. PIPE_BUF holds any one. */
size_t type_log_take(struct type_log *type_log, char *out, size_t size);
