/* The calls that allocate or free, kept out of the code that the process callback links. */
#include "server/play/midi_out.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { NOTE_RING_SIZE = 16384 * sizeof(struct midi_note) };

struct midi_out *midi_out_new(void)
{
	struct midi_out *midi = malloc(sizeof(*midi));

	if (!midi)
		return NULL;
	/* Unlike memset, this cannot be turned into a calloc, whose pages would fault in the callback. */
	explicit_bzero(midi, sizeof(*midi));
	if (ring_init(&midi->notes, sizeof(struct midi_note), NOTE_RING_SIZE)) {
		free(midi);
		return NULL;
	}
	mlock(midi, sizeof(*midi));
	return midi;
}

void midi_out_free(struct midi_out *midi)
{
	if (midi)
		ring_destroy(&midi->notes);
	free(midi);
}
