#include "server/play/ring.h"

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
