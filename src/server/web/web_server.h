/* HTTP and WebSocket, on a thread of their own. It checks every request, serves the page and streams the
 * master. Any other request that passes is for the control thread to answer. All are [control]. */
#pragma once

#include "server/play/live_engine.h"
#include "server/web/web_request.h"
#include "server/web/web_settings.h"

struct web_server;

/* Borrows the settings and the engine. Returns 0, -EADDRINUSE or another -errno. */
int web_server_start(struct web_server **out, const struct web_settings *settings, struct live_engine *live,
                     struct problem *problem);
void web_server_stop(struct web_server *server);

/* The full link, or the one that may only listen and look. Returns out. */
char *web_server_link(const struct web_server *server, bool may_control, char out[WEB_LINK_SIZE]);
bool web_server_is_on_loopback(const struct web_server *server);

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
size_t web_server_n_listeners(const struct web_server *server);
