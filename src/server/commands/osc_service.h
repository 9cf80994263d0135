/* The OSC side of a server: datagrams in, replies and feedback out. All are [control]. */
#pragma once

#include "server/commands/bundle_queue.h"
#include "server/commands/snapshots.h"
#include "server/control/feedback.h"
#include "wire/batch.h"

/* Starts as zeros, but for the first two. */
struct osc_service {
	struct control_state *controls;
	uint16_t reply_port; /* or 0 */
	struct bundle_queue queue;
	/* A bundle is obeyed a little early, to be heard on time. Until that time, what comes without a time
	 * tag is held, so that nobody sees or overtakes the change. */
	struct bundle_queue held;
	int64_t ahead_until_ns; /* by the wall clock */
	struct feedback feedback;
	struct snapshots snapshots;
	int64_t next_feedback_ns;

	/* The datagram being obeyed. A message that loads a preset holds up the rest, to keep their order. */
	struct osc_datagram {
		size_t size;
		struct osc_peer peer;
		int64_t wall_ns;
		bool is_from_tool;
		int n_errors;
		const uint8_t *latest; /* the last message that was begun, or NULL */
	} datagram;
	_Alignas(8) uint8_t bytes[WIRE_DATAGRAM_MAX];
};

void osc_service_destroy(struct osc_service *service);

/* Obeys, puts off, or answers with /error. Not while the loader is busy. wall_ns is by CLOCK_REALTIME, as
 * time tags are. */
void osc_service_receive(struct osc_service *service, struct osc_packet packet, const struct osc_peer *peer,
                         int64_t wall_ns);

/* Does what has come due, and returns how long until the next call. */
int64_t osc_service_advance(struct osc_service *service, int64_t now_ns, int64_t wall_ns);
