/* The lines that announce each type the first time it is heard, waiting to be printed. */
#pragma once

#include "base/text.h"

enum { HERALD_TYPES_MAX = 10000 };

struct herald;

/* NULL without memory. */
struct herald *herald_new(void);
void herald_free(struct herald *herald);

/* Says nothing of a type that it has announced, or after HERALD_TYPES_MAX. If nobody takes the lines, a type
 * has to wait for its next source. */
void herald_announce(struct herald *herald, struct text type, const char *effect);

/* Moves as many whole lines as fit into out, and returns their length. PIPE_BUF holds any one. */
size_t herald_take(struct herald *herald, char *out, size_t size);
