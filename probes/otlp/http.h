/* OTLP over HTTP/1.1, through libmicrohttpd. */
#pragma once

#include "probes/otlp/request.h"

struct MHD_Daemon;

/* A server with no socket of its own: MHD_add_connection() gives it clients, and MHD_run() serves them.
 * Borrows the handler. NULL on failure. */
struct MHD_Daemon *http_start(struct request_handler *handler, unsigned connections_max, unsigned idle_s);
