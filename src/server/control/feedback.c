#include "server/control/feedback.h"

#include "base/random.h"

/* Few enough for a tablet's socket buffer, on a network that delivers in bursts. */
enum { MESSAGES_AT_ONCE = 48 };

struct delivery {
	struct subscriber *subscriber;
	unsigned first_id, end_id;
	int n_left;
};

static bool speaks_for(const struct osc_peer *sender, const struct subscriber *subscriber)
{
	const uint16_t port = endpoint_port(&sender->endpoint);

	return subscriber->last_heard && endpoint_same_host(&sender->endpoint, &subscriber->peer.endpoint) &&
	       (!subscriber->source_port || port == subscriber->source_port ||
	        port == endpoint_port(&subscriber->peer.endpoint));
}

/* Returns the next after that one, or the first after NULL. */
static struct subscriber *next_of(struct feedback *feedback, const struct osc_peer *sender,
                                  struct subscriber *after)
{
	for (struct subscriber *at = after ? after + 1 : feedback->subscriber;
	     at < feedback->subscriber + SUBSCRIBERS_MAX; at++)
		if (speaks_for(sender, at))
			return at;
	return NULL;
}

static struct subscriber *find_or_add(struct feedback *feedback, const struct osc_peer *sender, uint16_t port)
{
	struct subscriber *stalest = feedback->subscriber;

	for (struct subscriber *at = feedback->subscriber; at < feedback->subscriber + SUBSCRIBERS_MAX;
	     at++) {
		if (at->last_heard && endpoint_same_host(&at->peer.endpoint, &sender->endpoint) &&
		    endpoint_port(&at->peer.endpoint) == port)
			return at;
		if (at->last_heard < stalest->last_heard)
			stalest = at;
	}
	*stalest = (struct subscriber){ .peer = *sender };
	endpoint_set_port(&stalest->peer.endpoint, port);
	return stalest;
}

struct subscriber *feedback_subscribe(struct feedback *feedback, const struct osc_peer *sender, uint16_t port,
                                      bool speaks_for_host)
{
	struct subscriber *subscriber = find_or_add(feedback, sender, port);

	subscriber->source_port = speaks_for_host ? 0 : endpoint_port(&sender->endpoint);
	subscriber->last_heard = ++feedback->n_heard;
	return subscriber;
}

void feedback_resend_all(struct subscriber *subscriber)
{
	memset(subscriber->known, 0, sizeof(subscriber->known));
	subscriber->next_id = 0;
}

void feedback_unsubscribe(struct feedback *feedback, const struct osc_peer *sender)
{
	for (struct subscriber *at = NULL; (at = next_of(feedback, sender, at));)
		at->last_heard = 0;
}

void feedback_hear(struct feedback *feedback, const struct osc_peer *sender)
{
	for (struct subscriber *at = NULL; (at = next_of(feedback, sender, at));)
		at->last_heard = ++feedback->n_heard;
}

static void send_error(const struct osc_peer *peer, const char *cause)
{
	lo_message message = lo_message_new();

	if (message)
		lo_message_add_string(message, cause);
	osc_peer_send(peer, "/error", message);
}

void feedback_send_error(struct feedback *feedback, const struct osc_peer *sender, const char *cause)
{
	send_error(sender, cause);
	for (struct subscriber *at = NULL; (at = next_of(feedback, sender, at));)
		if (endpoint_port(&at->peer.endpoint) != endpoint_port(&sender->endpoint))
			send_error(&at->peer, cause);
}

static uint32_t hash_of(const struct control_place *place, struct control_value value)
{
	const uint64_t address = random_hash(0, place->address, strlen(place->address));
	const uint64_t number = random_hash(address, (const char *)&value.number, sizeof(value.number));

	return (uint32_t)random_hash(number, value.string.bytes, value.string.length) | 1;
}

void feedback_note(struct feedback *feedback, const struct osc_peer *sender,
                   const struct control_place *place, bool is_known)
{
	for (struct subscriber *at = NULL; place->control->read && (at = next_of(feedback, sender, at));)
		at->known[place->id] = is_known ? hash_of(place, place->control->read(place)) : 0;
}

void feedback_add_value(lo_message message, const struct control_place *place, struct control_value value)
{
	char label[TEXT_ESCAPED_SIZE(RULE_PATTERN_MAX)];

	if (place->control->form == CONTROL_LABEL)
		lo_message_add_string(message, text_escape(value.string, label, sizeof(label)));
	else if (place->control->form == CONTROL_CHOOSER)
		lo_message_add_int32(message, (int32_t)value.number);
	else
		lo_message_add_float(message, value.number);
}

static void deliver(const struct control_place *place, void *context)
{
	struct delivery *delivery = context;
	struct subscriber *subscriber = delivery->subscriber;

	if (!delivery->n_left || place->id < delivery->first_id || place->id >= delivery->end_id ||
	    !place->control->read)
		return;

	const struct control_value value = place->control->read(place);
	const uint32_t hash = hash_of(place, value);
	lo_message message = hash != subscriber->known[place->id] ? lo_message_new() : NULL;

	if (!message)
		return;
	feedback_add_value(message, place, value);
	if (!osc_peer_send(&subscriber->peer, place->address, message))
		subscriber->known[place->id] = hash;
	/* The next delivery starts where this one ran out, so that busy meters starve nothing. */
	subscriber->next_id = --delivery->n_left ? 0 : place->id + 1;
}

void feedback_send(struct feedback *feedback, struct control_state *controls)
{
	for (struct subscriber *at = feedback->subscriber; at < feedback->subscriber + SUBSCRIBERS_MAX;
	     at++) {
		const unsigned first_id = at->next_id;
		struct delivery delivery = { at, first_id, CONTROL_IDS, MESSAGES_AT_ONCE };

		if (!at->last_heard)
			continue;
		control_walk(controls, text_of(""), deliver, &delivery);
		delivery.first_id = 0;
		delivery.end_id = first_id;
		if (first_id)
			control_walk(controls, text_of(""), deliver, &delivery);
	}
}
