/* The thread that keeps a bus connected, and the state that it shares with the bus's users. */
#pragma once

#include "bus/connection.h"
#include "bus/status_log.h"

#include <pthread.h>
#include <stdatomic.h>

struct bus {
	struct bus_settings settings;
	pthread_t thread;
	int wake_fd;
	atomic_bool is_closing, is_connected;
	_Atomic int64_t confirmed_ns; /* the thread's: messages yet to arrive are younger than this */
	_Atomic int64_t node_lost_ns;

	/* Guards these. The thread alone changes the connection, so it may read that without. */
	pthread_mutex_t lock;
	struct connection connection;
	int64_t queue_confirmed_ns; /* the same for the messages that bus_receive() has yet to give */
	uint64_t n_dropped;         /* on this connection, as last returned */

	/* The thread's own. */
	struct bus_nodes given, discovered;
	struct address seed_node; /* the given node that led to the discovered ones */
	size_t turn;
	int64_t stalled_ns; /* when a node was last seen to stand still */
	struct status_log log;
	uint64_t reported_errors; /* in this outage, as bits */
	bool has_had_trouble;
};

/* The thread's body, given the bus. Returns once that is closing. */
void *reconnect_run(void *context);

/* [any] With the lock. The thread then dials the next node. */
void reconnect_give_up_connection(struct bus *bus);
