/* Where batches go: a UDP server, or a stream. Any number of batchers on one thread may share one. */
#pragma once

#include "net/address.h"
#include "wire/batch.h"

#include <signal.h>
#include <sys/types.h>

struct outlet {
	int fd;          /* -1 while closed */
	size_t capacity; /* of one datagram */
	int error;       /* of the latest send: 0 or -errno. A stream stays failed. */
	bool is_stream;
	bool was_refused; /* see outlet_watch_for_refusal() */
	struct endpoint server;
	dev_t device; /* with inode, tells the socket from whatever else may get its number */
	ino_t inode;
	const volatile sig_atomic_t *is_stopping;
	uint8_t length[sizeof(uint32_t)];    /* what a stream puts before the datagram */
	uint8_t datagram[WIRE_DATAGRAM_MAX]; /* the caller fills this */
};

/* The server that was asked for, else $EARSHOT_SERVER, else localhost. */
const char *outlet_choose_server(const char *server);

/* Returns 0, -EINVAL or -EHOSTUNREACH. May block on DNS. */
int outlet_find_server(struct endpoint *endpoint, const char *server, struct problem *problem);

/* Sending never blocks, and is the same whether or not the server is there. If the program closes or
 * replaces the socket, the next send opens another. Returns 0 or -errno. */
int outlet_open_udp(struct outlet *outlet, const struct endpoint *server);

/* Has was_refused set once a datagram finds nobody listening. The kernel tells that at the next send. */
void outlet_watch_for_refusal(const struct outlet *outlet);

/* Borrows fd. Sending waits for the reader, but not for long once *is_stopping is set. */
void outlet_open_stream(struct outlet *outlet, int fd, const volatile sig_atomic_t *is_stopping);

/* Sends the first size bytes of outlet->datagram. */
void outlet_send(struct outlet *outlet, size_t size);

void outlet_close(struct outlet *outlet);
