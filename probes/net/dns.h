/* The names that a packet asks DNS for. */
#pragma once

#include "probes/net/packet.h"
#include "wire/batch.h"

/* Gives the name in each query in turn; *offset starts at 0. The name is printable ASCII, with other bytes
 * as \DDD, and ends in "..." if the capture or the room cut it short. */
bool dns_next_query(const struct packet *packet, size_t *offset, char name[WIRE_TEXT_MAX + 1]);
