/* The thread that keeps a bus connected, and the state that it shares with the bus's users. */
#pragma once

#include "bus/connection.h"
#include "bus/status_log.h"

#include <pthread.h>
#include <stdatomic.h>

struct bus {
	struct bus_settings settings;
	pthread_t reconnect;
	int wake_fd;
	atomic_bool is_closing, is_connected;
	_Atomic int64_t vouched_ns; /* the reconnect's: messages yet to arrive are younger than this */

	/* Guards these. The reconnect alone changes the line, so it may read that without. */
	pthread_mutex_t lock;
	struct connection line;
	int64_t queue_vouched_ns; /* the same for the messages that bus_receive() has yet to give */
	uint64_t n_dropped;       /* on this line, as last returned */

	/* The reconnect's own. */
	struct bus_nodes given, discovered;
	struct address introducer; /* the given node that led to the discovered ones */
	size_t turn;
	int64_t stalled_ns; /* when a node was last seen to stand still */
	struct status_log news;
	uint64_t told_errors; /* in this outage, as bits */
	bool has_had_trouble;
};

/* The thread's body, given the bus. Returns once that is closing. */
void *reconnect_run(void *context);

/* [any] With the lock. The reconnect then dials the next node. */
void reconnect_give_up_line(struct bus *bus);
