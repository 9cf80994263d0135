#include "server/web/web_feed.h"

#include <libwebsockets.h>
#include <stdlib.h>

struct web_message {
	size_t length;
	unsigned char room[];
};

struct web_message *web_message_new(size_t length)
{
	struct web_message *message = malloc(sizeof(*message) + LWS_PRE + length);

	if (message)
		message->length = length;
	return message;
}

unsigned char *web_message_bytes(struct web_message *message)
{
	return message->room + LWS_PRE;
}

size_t web_message_length(const struct web_message *message)
{
	return message ? message->length : 0;
}

void web_feed_add(struct web_feed *feed, struct web_message *message)
{
	const size_t length = web_message_length(message);

	while (feed->first < feed->end &&
	       (feed->end - feed->first == WEB_FEED_LENGTH || feed->size + length > WEB_FEED_SIZE))
		web_feed_drop_before(feed, feed->first + 1);
	feed->message[feed->end++ % WEB_FEED_LENGTH] = message;
	feed->size += length;
}

struct web_message *web_feed_get(const struct web_feed *feed, uint64_t number)
{
	return number >= feed->first && number < feed->end ? feed->message[number % WEB_FEED_LENGTH] : NULL;
}

void web_feed_drop_before(struct web_feed *feed, uint64_t number)
{
	while (feed->first < number && feed->first < feed->end) {
		struct web_message *message = feed->message[feed->first++ % WEB_FEED_LENGTH];

		feed->size -= web_message_length(message);
		free(message);
	}
}

void web_feed_move(struct web_feed *to, struct web_feed *from)
{
	while (to->end < from->end)
		web_feed_add(to, web_feed_get(from, to->end));
	from->first = from->end;
	from->size = 0;
}
