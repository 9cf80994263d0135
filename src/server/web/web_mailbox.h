/* All that the web thread and the control thread share. Neither holds its lock over any I/O that can wait. */
#pragma once

#include "server/web/web_feed.h"
#include "server/web/web_request.h"

/* A reply that owns its body. */
struct web_response {
	int status;
	char content_type[128];
	char *bytes; /* or NULL */
	int fd;      /* or -1 */
	size_t length;
};

/* Takes over the reply's file. One that cannot be copied or measured becomes a 500. */
struct web_response web_response_of(const struct web_reply *reply);
void web_response_destroy(struct web_response *response);

/* NULL on failure. */
struct web_mailbox *web_mailbox_new(void);
void web_mailbox_free(struct web_mailbox *mailbox);

/* [web] Each connection has a slot, below WEB_CONNECTIONS_MAX. Posting gives the request its id. */
void web_mailbox_post(struct web_mailbox *mailbox, size_t slot, const struct web_request *request);
void web_mailbox_withdraw(struct web_mailbox *mailbox, size_t slot);
bool web_mailbox_take_response(struct web_mailbox *mailbox, size_t slot, struct web_response *response);
void web_mailbox_take_broadcasts(struct web_mailbox *mailbox, struct web_feed *feed);

/* [control] As in web_server.h. */
int web_mailbox_fd(const struct web_mailbox *mailbox);
bool web_mailbox_take_request(struct web_mailbox *mailbox, struct web_request *request);
bool web_mailbox_is_awaited(struct web_mailbox *mailbox, uint64_t id);
void web_mailbox_reply(struct web_mailbox *mailbox, uint64_t id, const struct web_reply *reply);
void web_mailbox_broadcast(struct web_mailbox *mailbox, struct text json);
