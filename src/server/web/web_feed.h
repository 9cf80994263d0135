/* Numbered messages that many WebSockets send, each at its own pace. It holds only the latest. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { WEB_FEED_LENGTH = 512, WEB_FEED_SIZE = 16 << 20 };

struct web_message;

/* With room for a frame's header before its bytes. NULL without memory. Freed with free(). */
struct web_message *web_message_new(size_t length);
unsigned char *web_message_bytes(struct web_message *message);
size_t web_message_length(const struct web_message *message);

/* Starts as zeros. */
struct web_feed {
	uint64_t first, end;
	size_t size;
	struct web_message *message[WEB_FEED_LENGTH];
};

/* Owns the message. NULL stands for one that was lost. */
void web_feed_add(struct web_feed *feed, struct web_message *message);

/* NULL if it is gone, or yet to come. */
struct web_message *web_feed_get(const struct web_feed *feed, uint64_t number);
void web_feed_drop_before(struct web_feed *feed, uint64_t number);

/* Empties one feed into another that gets all its messages so, and keeps their numbers. */
void web_feed_move(struct web_feed *to, struct web_feed *from);
