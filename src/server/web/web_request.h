/* A request on its way to the control thread, and the answer. */
#pragma once

#include "base/text.h"

#include <stdint.h>

enum { WEB_TARGET_MAX = 1024, WEB_BODY_MAX = 4096 };

struct web_request {
	uint64_t id;
	bool may_control; /* it came with the full link */
	bool is_post;
	char path[WEB_TARGET_MAX];  /* "/incidents" */
	char query[WEB_TARGET_MAX]; /* "from=1&to=2", decoded, and without the token */
	size_t body_length;
	char body[WEB_BODY_MAX];
};

struct web_reply {
	int status;
	const char *content_type;
	struct text text; /* the body, which is copied */
	int fd;           /* or a file to send from its start and then close; -1 for none */
};
