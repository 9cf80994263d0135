#include "cli/run/queue.h"

#include <errno.h>
#include <stdlib.h>

int queue_add(struct queue *queue, struct text more)
{
	const size_t length = queue->length + more.length;

	if (!more.length)
		return 0;
	if (queue->start + length > queue->capacity) {
		if (2 * length > queue->capacity) {
			char *grown = realloc(queue->bytes, 2 * length);

			if (!grown)
				return -ENOMEM;
			queue->bytes = grown;
			queue->capacity = 2 * length;
		}
		memmove(queue->bytes, queue->bytes + queue->start, queue->length);
		queue->start = 0;
	}
	memcpy(queue->bytes + queue->start + queue->length, more.bytes, more.length);
	queue->length = length;
	return 0;
}

void queue_free(struct queue *queue)
{
	free(queue->bytes);
	*queue = (struct queue){ 0 };
}
