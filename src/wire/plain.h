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

struct wire_plain_event wire_plain_event(const uint8_t *datagram, size_t index);
