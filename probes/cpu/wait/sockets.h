/* What NETLINK_SOCK_DIAG tells any user about the sockets of our network namespace. */
#pragma once

#include "base/hash_table.h"
#include "probes/cpu/wait/call.h"
#include "probes/cpu/wait/exchange.h"

#include <linux/inet_diag.h>

enum socket_role {
	SOCKET_UNKNOWN, /* it is too new, or in another namespace */
	SOCKET_LISTENS,
	SOCKET_ACCEPTED,
	SOCKET_OUTGOING,
	SOCKET_PAIRED, /* as by socketpair() */
	SOCKET_OTHER,
};

struct socket {
	struct hash_link link; /* the hash is the inode */
	enum socket_role role;
	uint8_t family, protocol;
	struct inet_diag_sockid id;
	struct exchange exchange;
	char peer[112];
};

/* Starts zeroed. */
struct sockets {
	int fd;
	bool is_open;
	uint32_t sequence;
	struct socket *all;
	size_t count;
	struct hash_table table;
	int64_t next_listing_ns;
	uint8_t listening_ports[65536 / 8];
};

/* The socket with that inode, which the caller has as that descriptor, or NULL. Valid until the next call. */
struct socket *sockets_find(struct sockets *sockets, const struct call *call, int fd, uint64_t inode);

/* Brings its exchange up to date. */
void sockets_refresh(struct sockets *sockets, struct socket *socket);

void sockets_close(struct sockets *sockets);
