/* The secrets in the two links. */
#pragma once

#include "base/problem.h"

enum { WEB_TOKEN_MIN = 22, WEB_TOKEN_MAX = 64 };

enum web_right { WEB_MAY_NOTHING, WEB_MAY_LOOK, WEB_MAY_CONTROL };

/* Padded with zeros. */
struct web_tokens {
	char control[WEB_TOKEN_MAX + 1], look[WEB_TOKEN_MAX + 1];
};

/* Makes new ones, or with a path reads them there, and writes new ones if there is no such file. Returns 0 or
 * -errno. */
int web_tokens_init(struct web_tokens *tokens, const char *path, struct problem *problem);

/* Takes as long wherever a wrong token differs. */
enum web_right web_tokens_judge(const struct web_tokens *tokens, const char *token);
