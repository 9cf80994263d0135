/* The packets of tonarino's acoustic_profiler. */
#pragma once

#include "wire/bincode.h"

enum { COMPOSER_PORT = 8888, COMPOSER_LEVELS = 5 };

/* One event, or those of one level among a span's log counts. */
struct composer_events {
	const char *type;
	uint64_t count;
	float quality;
	bool has_size, has_time;
	uint64_t size;
	uint64_t time_ns; /* on the sender's clock, modulo 2^64 */
	uint32_t span_ns; /* cut to fit */
};

struct composer_packet {
	struct bincode_reader reader;
	uint64_t n_left;
	struct composer_events latest;
	uint32_t counts[COMPOSER_LEVELS];
	int n_levels_left;
};

/* Checks the whole datagram, and borrows it. Returns 0 or -EBADMSG. */
int composer_decode(struct composer_packet *packet, const uint8_t *datagram, size_t size);

/* Gives each in turn. To go through them twice, copy the packet. */
bool composer_next(struct composer_packet *packet, struct composer_events *events);
