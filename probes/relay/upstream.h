/* The relays that one source's events have lately come through. A relay that finds itself in the path of a
 * batch is in a ring. */
#pragma once

#include "wire/batch.h"

/* Starts as zeros. The nearest relay of the latest batch is first. */
struct upstream {
	size_t length;
	struct upstream_relay {
		uint64_t id;
		int64_t heard_ns;
	} relay[WIRE_PATH_MAX - 1];
};

/* Where there is no room, those heard longest ago go. */
void upstream_hear(struct upstream *upstream, const struct wire_path *path, int64_t now_ns);

/* The path for what the relay with that id forwards. */
struct wire_path upstream_path(const struct upstream *upstream, uint64_t own_id, int64_t now_ns);
