#include "server/osc_agenda.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int osc_agenda_add(struct osc_agenda *agenda, int64_t due_ns, struct osc_packet bundle,
                   const struct osc_peer *peer, struct problem *problem)
{
	if (agenda->length == OSC_WAITING_MAX || agenda->size + bundle.size > OSC_WAITING_SIZE_MAX)
		return problem_set(problem, -ENOSPC,
		                   "too many bundles are waiting: the limit is %d, in %d MiB",
		                   OSC_WAITING_MAX, OSC_WAITING_SIZE_MAX >> 20);

	struct osc_appointment *added = malloc(sizeof(*added) + bundle.size);
	struct osc_appointment **place = &agenda->first;

	if (!added)
		return problem_set(problem, -ENOMEM, "out of memory");
	while (*place && (*place)->due_ns <= due_ns)
		place = &(*place)->next;
	*added = (struct osc_appointment){
		.next = *place, .due_ns = due_ns, .peer = *peer, .size = bundle.size
	};
	memcpy(added->bytes, bundle.bytes, bundle.size);
	*place = added;
	agenda->length++;
	agenda->size += bundle.size;
	return 0;
}

struct osc_appointment *osc_agenda_take(struct osc_agenda *agenda, int64_t now_ns)
{
	struct osc_appointment *first = agenda->first;

	if (!first || first->due_ns > now_ns)
		return NULL;
	agenda->first = first->next;
	agenda->length--;
	agenda->size -= first->size;
	return first;
}

void osc_agenda_clear(struct osc_agenda *agenda)
{
	while (agenda->first)
		free(osc_agenda_take(agenda, INT64_MAX));
}
