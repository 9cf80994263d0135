/* Bytes that wait their turn. It grows as needed, so its user sets the limit. */
#pragma once

#include "base/text.h"

/* Starts zeroed. */
struct queue {
	char *bytes;
	size_t start, length, capacity;
};

/* Returns 0 or -ENOMEM. */
int queue_add(struct queue *queue, struct text more);

static inline struct text queue_text(const struct queue *queue)
{
	return queue->bytes ? (struct text){ queue->bytes + queue->start, queue->length } : text_of("");
}

static inline void queue_drop(struct queue *queue, size_t size)
{
	queue->start += size;
	queue->length -= size;
}

void queue_free(struct queue *queue);
