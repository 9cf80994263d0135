#include "engine/midi_agenda.h"

static bool is_before(struct midi_appointment a, struct midi_appointment b)
{
	return a.frame != b.frame ? a.frame < b.frame : a.item < b.item;
}

static void put(struct midi_agenda *agenda, unsigned place, struct midi_appointment appointment)
{
	agenda->heap[place] = appointment;
	agenda->place[appointment.item] = (uint16_t)place;
}

/* Moves the hole up or down to where the appointment belongs. */
static void settle(struct midi_agenda *agenda, unsigned hole, struct midi_appointment appointment)
{
	for (; hole > 1 && is_before(appointment, agenda->heap[hole / 2]); hole /= 2)
		put(agenda, hole, agenda->heap[hole / 2]);
	for (unsigned child; (child = 2 * hole) <= agenda->length; hole = child) {
		child += child < agenda->length && is_before(agenda->heap[child + 1], agenda->heap[child]);
		if (!is_before(agenda->heap[child], appointment))
			break;
		put(agenda, hole, agenda->heap[child]);
	}
	put(agenda, hole, appointment);
}

void midi_agenda_set(struct midi_agenda *agenda, unsigned item, int64_t frame)
{
	const unsigned hole = agenda->place[item] ? agenda->place[item] : ++agenda->length;

	settle(agenda, hole, (struct midi_appointment){ frame, item });
}

bool midi_agenda_take(struct midi_agenda *agenda, int64_t before, struct midi_appointment *taken)
{
	if (!agenda->length || agenda->heap[1].frame >= before)
		return false;
	*taken = agenda->heap[1];
	agenda->place[taken->item] = 0;
	if (--agenda->length)
		settle(agenda, 1, agenda->heap[agenda->length + 1]);
	return true;
}
