/* bincode 1 with its default options: little-endian, fixed width, a u64 length before each string. */
#pragma once

#include "base/text.h"

#include <endian.h>
#include <stdint.h>

/* Reading past the end gives zeros and sets failed, so that a caller checks once. */
struct bincode_reader {
	const uint8_t *at;
	size_t left;
	bool failed;
};

/* Returns the bytes passed over, or NULL. */
static inline const uint8_t *bincode_take(struct bincode_reader *reader, uint64_t size)
{
	const uint8_t *start = reader->at;

	if (size > reader->left) {
		reader->failed = true;
		reader->left = 0;
		return NULL;
	}
	reader->at += size;
	reader->left -= (size_t)size;
	return start;
}

static inline uint64_t bincode_read(struct bincode_reader *reader, size_t width)
{
	const uint8_t *bytes = bincode_take(reader, width);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, width);
	return le64toh(value);
}

static inline uint8_t bincode_read_u8(struct bincode_reader *reader)
{
	return (uint8_t)bincode_read(reader, 1);
}

static inline uint32_t bincode_read_u32(struct bincode_reader *reader)
{
	return (uint32_t)bincode_read(reader, 4);
}

static inline uint64_t bincode_read_u64(struct bincode_reader *reader)
{
	return bincode_read(reader, 8);
}

static inline float bincode_read_f32(struct bincode_reader *reader)
{
	const uint32_t bits = bincode_read_u32(reader);
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static inline struct text bincode_read_text(struct bincode_reader *reader)
{
	const uint64_t length = bincode_read_u64(reader);
	const uint8_t *bytes = bincode_take(reader, length);

	return bytes ? (struct text){ (const char *)bytes, (size_t)length } : text_of("");
}

/* The writers trust that there is room, and return the byte after what they wrote. */
static inline uint8_t *bincode_write(uint8_t *at, uint64_t value, size_t width)
{
	const uint64_t little = htole64(value);

	memcpy(at, &little, width);
	return at + width;
}

static inline uint8_t *bincode_write_u32(uint8_t *at, uint32_t value)
{
	return bincode_write(at, value, 4);
}

static inline uint8_t *bincode_write_u64(uint8_t *at, uint64_t value)
{
	return bincode_write(at, value, 8);
}

static inline uint8_t *bincode_write_f32(uint8_t *at, float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bincode_write_u32(at, bits);
}

static inline uint8_t *bincode_write_text(uint8_t *at, struct text text)
{
	at = bincode_write_u64(at, text.length);
	if (text.length)
		memcpy(at, text.bytes, text.length);
	return at + text.length;
}
