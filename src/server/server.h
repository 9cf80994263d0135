/* The live server: listens, plays, and takes orders. Its caller's thread is the control thread. */
#pragma once

#include "net/listener.h"
#include "server/settings.h"

struct server;

/* Owns the preset, even if it fails, and borrows the settings. Blocks the signals that stop the server.
 * Returns 0, -EADDRINUSE for a port, -ENODEV without JACK, or another -errno. */
int server_start(struct server **out, struct preset *preset, const struct server_settings *settings,
                 struct problem *problem);

const struct endpoint *server_events_endpoint(const struct server *server);
const struct endpoint *server_osc_endpoint(const struct server *server);

/* The page's full link, or the one that may only listen and look. NULL if it serves no page. */
const char *server_link(const struct server *server, bool may_control);

/* Serves until it is told to stop or fails, then frees the server. Returns 0 or -errno. */
int server_run(struct server *server, struct problem *problem);
