/* The WebSockets. A page's carries the broadcasts as text, and every second one byte, which is 1 if its link
 * may control. A listener's carries packets of sound. Neither takes anything but pongs. */
#pragma once

#include "server/web/web_connection.h"
#include "server/web/web_sound.h"

struct web_sockets {
	struct web_connection *connections; /* WEB_CONNECTIONS_MAX of them */
	struct web_feed broadcasts, packets;
	struct web_sound sound;
	atomic_size_t n_pages, n_listeners; /* written by the web thread */
};

/* [web] Those that return an int return what a callback of libwebsockets should: -1 closes the connection. */
void web_sockets_join(struct web_sockets *sockets, struct web_connection *connection);
void web_sockets_leave(struct web_sockets *sockets, struct web_connection *connection);
int web_sockets_write(struct web_sockets *sockets, struct web_connection *connection);
void web_sockets_take_pong(struct web_connection *connection, struct text payload);

/* [web] Asks to write to those for whom something waits. */
void web_sockets_flush(struct web_sockets *sockets, bool is_heartbeat_due);
void web_sockets_destroy(struct web_sockets *sockets);
