/* Bundles that wait for their time. */
#pragma once

#include "osc/bundle.h"
#include "osc/peer.h"

enum { OSC_WAITING_MAX = 1024, OSC_WAITING_SIZE_MAX = 4 << 20 };

struct queued_bundle {
	struct queued_bundle *next;
	int64_t due_ns;
	struct osc_peer peer;
	size_t size;
	_Alignas(8) uint8_t bytes[];
};

/* Starts as zeros. */
struct bundle_queue {
	struct queued_bundle *first;
	size_t length, size;
};

/* Copies the bundle. Those due together keep their order. Returns 0 or -errno. */
int bundle_queue_add(struct bundle_queue *queue, int64_t due_ns, struct osc_packet bundle,
                     const struct osc_peer *peer, struct problem *problem);

/* The first that is due by then, for the caller to free; or NULL. */
struct queued_bundle *bundle_queue_take(struct bundle_queue *queue, int64_t now_ns);
void bundle_queue_clear(struct bundle_queue *queue);
