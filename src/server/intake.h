/* From a datagram of events to cues: checks it, counts it and gives it its time. No I/O. */
#pragma once

#include "base/address.h"
#include "server/desk.h"

struct datagram {
	const uint8_t *bytes;
	size_t size;
	const struct endpoint *from;
	int64_t arrival_ns;
};

/* [receiver] With the desk locked. router_flush() is the caller's to do. */
void intake_datagram(struct desk *desk, const struct datagram *datagram, int64_t now_ns);
