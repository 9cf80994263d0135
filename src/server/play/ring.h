/* Records of one size, from one writer to one reader, neither of which ever waits. */
#pragma once

#include <jack/ringbuffer.h>
#include <stdatomic.h>
#include <stdbool.h>

/* jack_ringbuffer has no memory barriers. The two counters supply them. */
struct ring {
	jack_ringbuffer_t *buffer;
	size_t record_size, capacity;
	atomic_size_t n_written, n_read;
};

/* Holds at least size bytes, less one record. Returns 0 or -ENOMEM. */
int ring_init(struct ring *ring, size_t record_size, size_t size);
void ring_destroy(struct ring *ring);

/* [any] These return false, having done nothing, if it is full or empty. */
bool ring_write(struct ring *ring, const void *record);
bool ring_read(struct ring *ring, void *record);

/* [any] How many records are waiting. */
size_t ring_length(const struct ring *ring);
