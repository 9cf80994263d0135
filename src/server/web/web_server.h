/* HTTP and WebSocket, on a thread of their own. It checks every request, serves the page and streams the
 * master. Any other request that passes is for the control thread to answer. All are [control]. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

#include <stdint.h>

enum { WEB_TARGET_MAX = 1024, WEB_BODY_MAX = 4096 };

struct web_server;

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

/* Readable while a request waits. */
int web_server_fd(const struct web_server *server);
bool web_server_take_request(struct web_server *server, struct web_request *request);

/* Never waits. The reply to a browser that has gone is dropped. */
void web_server_reply(struct web_server *server, uint64_t id, const struct web_reply *reply);
bool web_server_is_awaited(struct web_server *server, uint64_t id);

/* Sends JSON to every open page, and never waits. A page that falls too far behind is closed, and reconnects.
 */
void web_server_broadcast(struct web_server *server, struct text json);
size_t web_server_n_pages(const struct web_server *server);
