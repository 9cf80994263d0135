/* One TCP connection: a request and its response, or a WebSocket. All [web]. */
#pragma once

#include "server/web/web_mailbox.h"

#include <libwebsockets.h>

enum web_phase {
	WEB_UNUSED,
	WEB_UNKNOWN, /* it has shown no token yet, or is done with */
	WEB_READING_BODY,
	WEB_AWAITING_REPLY,
	WEB_RESPONDING,
	WEB_PAGE,     /* a WebSocket for broadcasts */
	WEB_LISTENER, /* a WebSocket for the sound */
};

struct web_connection {
	enum web_phase phase;
	struct lws *wsi;
	size_t slot;
	int64_t opened_ns;
	bool may_control;

	struct web_request *request; /* while its body comes */
	size_t n_expected;
	struct web_response response;
	bool has_sent_headers;
	size_t n_sent;

	bool is_established, owes_heartbeat;
	uint64_t next;      /* in its feed */
	uint64_t n_written; /* packets of sound */
	uint64_t n_pinged, n_confirmed;
};
