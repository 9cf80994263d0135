#include "probes/otlp/buffer.h"

#include "base/macros.h"

#include <stdlib.h>

bool buffer_reserve(struct buffer *buffer, size_t more)
{
	if (more <= buffer->capacity - buffer->length)
		return true;

	const size_t capacity = MAX(buffer->length + more, buffer->capacity + buffer->capacity / 2 + 256);
	char *bytes = realloc(buffer->bytes, capacity);

	if (!bytes)
		return false;
	buffer->bytes = bytes;
	buffer->capacity = capacity;
	return true;
}

bool buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
	if (!buffer_reserve(buffer, length))
		return false;
	if (length)
		memcpy(buffer->bytes + buffer->length, bytes, length);
	buffer->length += length;
	return true;
}

void buffer_release(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}
