/* Bytes that grow at their end. */
#pragma once

#include "base/text.h"

/* Starts as zeros. */
struct buffer {
	char *bytes;
	size_t length, capacity;
};

/* Makes room for that many more bytes. Both return false without memory. */
bool buffer_reserve(struct buffer *buffer, size_t more);
bool buffer_add(struct buffer *buffer, const void *bytes, size_t length);

/* Leaves it empty. */
void buffer_release(struct buffer *buffer);

static inline struct text buffer_text(const struct buffer *buffer)
{
	return (struct text){ buffer->bytes ? buffer->bytes : "", buffer->length };
}
