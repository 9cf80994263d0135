/* Accepts clients, and serves each with HTTP/1.1 or gRPC, as its first bytes ask. Nothing here blocks. */
#pragma once

#include "net/listener.h"
#include "probes/otlp/request.h"

/* Borrows the handler. NULL on failure. */
struct connections *connections_new(struct request_handler *handler);
void connections_free(struct connections *connections);

/* Borrows the listener's stream sockets. Returns 0 or -errno. */
int connections_listen(struct connections *connections, const struct listener *listener);

/* Call connections_serve() when this descriptor is readable, and by the time that it returned last. */
int connections_fd(const struct connections *connections);
int64_t connections_serve(struct connections *connections, int64_t now_ns);
