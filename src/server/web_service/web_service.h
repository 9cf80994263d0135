/* The web page's side of a server: requests in; replies, lanes and incidents out. All are [control]. */
#pragma once

#include "server/commands/osc_service.h"
#include "server/web/web_server.h"

struct web_service;

/* Borrows both. NULL without memory. */
struct web_service *web_service_new(struct web_server *server, struct osc_service *osc);
/* Call it before the web server or the state goes. service may be NULL. */
void web_service_free(struct web_service *service);

/* Answers requests, unless the loader is busy, and sends what has come due. Returns how long until the next
 * call. */
int64_t web_service_advance(struct web_service *service, int64_t now_ns);
