/* Checks a request, and sends its response. A connection carries one. All [web], and those that return an int
 * return what a callback of libwebsockets should: -1 closes the connection. */
#pragma once

#include "server/web/web_connection.h"
#include "server/web/web_hosts.h"
#include "server/web/web_tokens.h"

struct web_http {
	struct web_tokens tokens;
	struct web_hosts hosts;
	struct web_mailbox *mailbox;
};

int web_http_begin(struct web_http *http, struct web_connection *connection);
int web_http_take_body(struct web_http *http, struct web_connection *connection, struct text part);

/* Makes it a page or a listener, unless there are too many of those. */
int web_http_upgrade(struct web_http *http, struct web_connection *connection, const char *protocol,
                     size_t n_pages, size_t n_listeners);

/* Starts the response, if the control thread has given one. */
void web_http_collect(struct web_http *http, struct web_connection *connection);
int web_http_write(struct web_connection *connection);

/* Closes it if the browser has given up waiting for the control thread. */
void web_http_notice_departure(struct web_connection *connection);
void web_http_end(struct web_http *http, struct web_connection *connection);
