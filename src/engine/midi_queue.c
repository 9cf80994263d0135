#include "engine/midi_queue.h"

static bool is_before(struct midi_queue_item a, struct midi_queue_item b)
{
	return a.frame != b.frame ? a.frame < b.frame : a.item < b.item;
}

static void put(struct midi_queue *queue, unsigned place, struct midi_queue_item appointment)
{
	queue->heap[place] = appointment;
	queue->place[appointment.item] = (uint16_t)place;
}

/* Moves the hole up or down to where the appointment belongs. */
static void settle(struct midi_queue *queue, unsigned hole, struct midi_queue_item appointment)
{
	for (; hole > 1 && is_before(appointment, queue->heap[hole / 2]); hole /= 2)
		put(queue, hole, queue->heap[hole / 2]);
	for (unsigned child; (child = 2 * hole) <= queue->length; hole = child) {
		child += child < queue->length && is_before(queue->heap[child + 1], queue->heap[child]);
		if (!is_before(queue->heap[child], appointment))
			break;
		put(queue, hole, queue->heap[child]);
	}
	put(queue, hole, appointment);
}

void midi_queue_set(struct midi_queue *queue, unsigned item, int64_t frame)
{
	const unsigned hole = queue->place[item] ? queue->place[item] : ++queue->length;

	settle(queue, hole, (struct midi_queue_item){ frame, item });
}

bool midi_queue_take(struct midi_queue *queue, int64_t before, struct midi_queue_item *taken)
{
	if (!queue->length || queue->heap[1].frame >= before)
		return false;
	*taken = queue->heap[1];
	queue->place[taken->item] = 0;
	if (--queue->length)
		settle(queue, 1, queue->heap[queue->length + 1]);
	return true;
}
