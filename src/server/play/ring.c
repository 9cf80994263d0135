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

bool ring_write(struct ring *ring, const void *record)
{
	const size_t n_written = atomic_load_explicit(&ring->n_written, memory_order_relaxed);

	if (n_written - atomic_load_explicit(&ring->n_read, memory_order_acquire) == ring->capacity)
		return false;
	jack_ringbuffer_write(ring->buffer, record, ring->record_size);
	atomic_store_explicit(&ring->n_written, n_written + 1, memory_order_release);
	return true;
}

bool ring_read(struct ring *ring, void *record)
{
	const size_t n_read = atomic_load_explicit(&ring->n_read, memory_order_relaxed);

	if (n_read == atomic_load_explicit(&ring->n_written, memory_order_acquire))
		return false;
	jack_ringbuffer_read(ring->buffer, record, ring->record_size);
	atomic_store_explicit(&ring->n_read, n_read + 1, memory_order_release);
	return true;
}

size_t ring_length(const struct ring *ring)
{
	const size_t n_read = atomic_load(&ring->n_read);

	return atomic_load(&ring->n_written) - n_read;
}
