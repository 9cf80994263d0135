/* Tells subscribers the state: each is sent whatever differs from what it last knew. All are [control]. */
#pragma once

#include "osc/peer.h"
#include "server/control/control.h"

enum { SUBSCRIBERS_MAX = 16 };

struct subscriber {
	struct osc_peer peer;
	uint16_t source_port; /* where its own messages come from; 0 for any port of its host */
	uint64_t last_heard;  /* in order; 0 for a free place */
	unsigned next_id;
	uint32_t known[CONTROL_IDS]; /* a hash of each address and value, or 0 */
};

/* Starts as zeros. */
struct feedback {
	uint64_t n_heard;
	struct subscriber subscriber[SUBSCRIBERS_MAX];
};

/* Subscribes the sender's host at that port, in place of the stalest if need be. With speaks_for_host, all
 * that the host sends counts as this subscriber's doing. */
struct subscriber *feedback_subscribe(struct feedback *feedback, const struct osc_peer *sender, uint16_t port,
                                      bool speaks_for_host);
void feedback_resend_all(struct subscriber *subscriber);

/* These act on the subscribers that the sender speaks for. */
void feedback_unsubscribe(struct feedback *feedback, const struct osc_peer *sender);
void feedback_hear(struct feedback *feedback, const struct osc_peer *sender);
void feedback_send_error(struct feedback *feedback, const struct osc_peer *sender, const char *cause);
/* They have just set the control, so they know its value; or they were refused, so they do not. */
void feedback_note(struct feedback *feedback, const struct osc_peer *sender,
                   const struct control_place *place, bool is_known);

/* Sends each subscriber a bounded number of changes. */
void feedback_send(struct feedback *feedback, struct control_state *controls);

/* Adds a readable control's value to a message. */
void feedback_add_value(lo_message message, const struct control_place *place, struct control_value value);
