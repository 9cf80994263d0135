/* The plain format: one or more events of eight bytes each, timed by their arrival. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { WIRE_PLAIN_EVENT_SIZE = 8 };

struct wire_plain_event {
	char type[16];
	float quality;
};

/* Checks the whole datagram. Returns its number of events, or -EBADMSG. */
int wire_plain_count(const uint8_t *datagram, size_t size);

/* The events of one type that follow each other from an index on. */
struct wire_plain_streak {
	size_t length;
	float mean, peak;
};

struct wire_plain_streak wire_plain_streak(const uint8_t *datagram, size_t size, size_t index);

struct wire_plain_event wire_plain_event(const uint8_t *datagram, size_t index);
