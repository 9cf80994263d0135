/* The calls that allocate or free, kept out of the code that the process callback links. */
#include "server/play/ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

int ring_init(struct ring *ring, size_t record_size, size_t size)
{
	*ring = (struct ring){ .buffer = jack_ringbuffer_create(size), .record_size = record_size };
	if (!ring->buffer)
		return -ENOMEM;
	/* JACK rounds the size up to a power of two, and keeps one byte free. */
	ring->capacity = (size - 1) / record_size;
	/* No page faults in the callback. Locking is a bonus, which takes a privilege. */
	memset(ring->buffer->buf, 0, ring->buffer->size);
	mlock(ring->buffer->buf, ring->buffer->size);
	return 0;
}

void ring_destroy(struct ring *ring)
{
	if (ring->buffer)
		jack_ringbuffer_free(ring->buffer);
	ring->buffer = NULL;
}
