#include "server/commands/bundle_queue.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int bundle_queue_add(struct bundle_queue *queue, int64_t due_ns, struct osc_packet bundle,
                     const struct osc_peer *peer, struct problem *problem)
{
	if (queue->length == OSC_WAITING_MAX || queue->size + bundle.size > OSC_WAITING_SIZE_MAX)
		return problem_set(problem, -ENOSPC,
		                   "too many bundles are waiting: the limit is %d, in %d MiB",
		                   OSC_WAITING_MAX, OSC_WAITING_SIZE_MAX >> 20);

	struct queued_bundle *added = malloc(sizeof(*added) + bundle.size);
	struct queued_bundle **place = &queue->first;

	if (!added)
		return problem_set(problem, -ENOMEM, "out of memory");
	while (*place && (*place)->due_ns <= due_ns)
		place = &(*place)->next;
	*added = (struct queued_bundle){
		.next = *place, .due_ns = due_ns, .peer = *peer, .size = bundle.size
	};
	memcpy(added->bytes, bundle.bytes, bundle.size);
	*place = added;
	queue->length++;
	queue->size += bundle.size;
	return 0;
}

struct queued_bundle *bundle_queue_take(struct bundle_queue *queue, int64_t now_ns)
{
	struct queued_bundle *first = queue->first;

	if (!first || first->due_ns > now_ns)
		return NULL;
	queue->first = first->next;
	queue->length--;
	queue->size -= first->size;
	return first;
}

void bundle_queue_clear(struct bundle_queue *queue)
{
	while (queue->first)
		free(bundle_queue_take(queue, INT64_MAX));
}
