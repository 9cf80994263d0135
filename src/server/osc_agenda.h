/* Bundles that wait for their time. */
#pragma once

#include "server/osc_bundle.h"
#include "server/osc_peer.h"

enum { OSC_WAITING_MAX = 1024, OSC_WAITING_SIZE_MAX = 4 << 20 };

struct osc_appointment {
	struct osc_appointment *next;
	int64_t due_ns;
	struct osc_peer peer;
	size_t size;
	_Alignas(8) uint8_t bytes[];
};

/* Starts as zeros. */
struct osc_agenda {
	struct osc_appointment *first;
	size_t length, size;
};

/* Copies the bundle. Those due together keep their order. Returns 0 or -errno. */
int osc_agenda_add(struct osc_agenda *agenda, int64_t due_ns, struct osc_packet bundle,
                   const struct osc_peer *peer, struct problem *problem);

/* The first that is due by then, for the caller to free; or NULL. */
struct osc_appointment *osc_agenda_take(struct osc_agenda *agenda, int64_t now_ns);
void osc_agenda_clear(struct osc_agenda *agenda);
