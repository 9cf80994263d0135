#include "probes/cpu/wait/sockets.h"

#include "base/clock.h"
#include "base/macros.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { SOCKETS_MAX = 32768 };
enum { ESTABLISHED = 1, SYN_SENT = 2, FIN_WAIT1 = 4, FIN_WAIT2 = 5, CLOSE = 7, CLOSE_WAIT = 8, LISTEN = 10 };

/* A listing walks all the host's connections, so the next waits this many times as long as it took. */
enum { LISTING_PAUSE = 200 };

typedef void reply_reader(struct sockets *sockets, struct nlmsghdr *reply, struct socket *socket);

static void ask(struct sockets *sockets, const void *request, size_t size, bool is_listing,
                reply_reader *take, struct socket *subject)
{
	struct {
		struct nlmsghdr header;
		char body[sizeof(struct inet_diag_req_v2)];
	} message = { .header = { (uint32_t)NLMSG_LENGTH(size), SOCK_DIAG_BY_FAMILY,
		                  NLM_F_REQUEST | (is_listing ? NLM_F_DUMP : 0), ++sockets->sequence, 0 } };
	uint32_t replies[8192];

	if (!sockets->is_open)
		sockets->fd =
			socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
	sockets->is_open = sockets->fd >= 0;
	memcpy(message.body, request, size);
	if (send(sockets->fd, &message, message.header.nlmsg_len, 0) < 0)
		return;
	for (ssize_t length; (length = recv(sockets->fd, replies, sizeof(replies), 0)) > 0;) {
		for (size_t at = 0; at + NLMSG_HDRLEN <= (size_t)length;) {
			struct nlmsghdr *reply = (struct nlmsghdr *)&replies[at / 4];

			at += NLMSG_ALIGN(reply->nlmsg_len);
			if (reply->nlmsg_seq != sockets->sequence)
				continue;
			if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return;
			take(sockets, reply, subject);
			if (!is_listing)
				return;
		}
	}
}

/* Copies as much of an attribute as fits, and returns that length. */
static size_t read_attribute(const struct nlmsghdr *reply, size_t body_size, int type, void *out, size_t size)
{
	struct rtattr attribute;

	for (size_t at = NLMSG_SPACE(body_size); at + sizeof(attribute) <= reply->nlmsg_len;
	     at += RTA_ALIGN(attribute.rta_len)) {
		memcpy(&attribute, (const char *)reply + at, sizeof(attribute));
		if (attribute.rta_type == type) {
			size = MIN(size, attribute.rta_len - sizeof(attribute));
			memcpy(out, (const char *)reply + at + sizeof(attribute), size);
			return size;
		}
	}
	return 0;
}

static struct socket *look_up(const struct sockets *sockets, uint64_t inode)
{
	return HASH_FIRST(&sockets->table, struct socket, inode);
}

static struct socket *add(struct sockets *sockets, uint64_t inode, const struct socket *socket)
{
	if (!sockets->all)
		sockets->all = calloc(SOCKETS_MAX, sizeof(*sockets->all));
	if (!sockets->all || sockets->count == SOCKETS_MAX)
		return NULL;

	struct socket *added = &sockets->all[sockets->count++];

	*added = *socket;
	hash_table_add(&sockets->table, &added->link, inode);
	return added;
}

/* A client's port is left out: it differs each time. */
static void name_inet_peer(struct socket *socket)
{
	const uint32_t *address = socket->id.idiag_dst;
	const bool is_mapped =
		socket->family == AF_INET6 && !address[0] && !address[1] && address[2] == htonl(0xffff);
	const bool is_v6 = socket->family == AF_INET6 && !is_mapped;
	char host[INET6_ADDRSTRLEN] = "";

	inet_ntop(is_v6 ? AF_INET6 : AF_INET, is_mapped ? address + 3 : address, host, sizeof(host));
	if (socket->role == SOCKET_OUTGOING)
		snprintf(socket->peer, sizeof(socket->peer), is_v6 ? "[%s]:%u" : "%s:%u", host,
		         ntohs(socket->id.idiag_dport));
	else
		snprintf(socket->peer, sizeof(socket->peer), "%s", host);
}

/* The kernel lists listeners before connections. */
static void take_listed(struct sockets *sockets, struct nlmsghdr *reply, struct socket *kind)
{
	const struct inet_diag_msg *body = NLMSG_DATA(reply);
	uint8_t *ports = &sockets->listening_ports[body->id.idiag_sport / 8];
	const uint8_t bit = (uint8_t)(1 << body->id.idiag_sport % 8);
	struct socket socket = { .family = kind->family, .protocol = kind->protocol, .id = body->id };

	if (body->idiag_state == LISTEN)
		*ports |= bit;
	if (!body->idiag_inode || look_up(sockets, body->idiag_inode))
		return;
	if (!body->id.idiag_dport)
		socket.role = SOCKET_LISTENS;
	else
		socket.role =
			kind->protocol == IPPROTO_TCP && *ports & bit ? SOCKET_ACCEPTED : SOCKET_OUTGOING;
	add(sockets, body->idiag_inode, &socket);
}

static void list_inet(struct sockets *sockets, struct socket kind)
{
	const struct inet_diag_req_v2 request = {
		.sdiag_family = kind.family,
		.sdiag_protocol = kind.protocol,
		.idiag_states = 1 << ESTABLISHED | 1 << SYN_SENT | 1 << FIN_WAIT1 | 1 << FIN_WAIT2 |
		                1 << CLOSE_WAIT | 1 << LISTEN |
		                (kind.protocol == IPPROTO_UDP ? 1U << CLOSE : 0),
	};
	const int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	memset(sockets->listening_ports, 0, sizeof(sockets->listening_ports));
	ask(sockets, &request, sizeof(request), true, take_listed, &kind);

	/* Time that was not used is saved, up to a second of it, so that a rare new connection never waits.
	 */
	sockets->next_listing_ns = MAX(sockets->next_listing_ns, clock_now_ns() - NS_PER_S) +
	                           LISTING_PAUSE * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
}

/* Puts the socket's own name in peer, and its peer's inode in the cookie. */
static void take_unix(struct sockets *sockets, struct nlmsghdr *reply, struct socket *socket)
{
	const struct unix_diag_msg *body = NLMSG_DATA(reply);
	const size_t length =
		read_attribute(reply, sizeof(*body), UNIX_DIAG_NAME, socket->peer, sizeof(socket->peer) - 1);
	struct unix_diag_rqlen queues = { 0 };

	(void)sockets;
	if (length && !*socket->peer)
		*socket->peer = '@';
	read_attribute(reply, sizeof(*body), UNIX_DIAG_PEER, socket->id.idiag_cookie, sizeof(uint32_t));
	read_attribute(reply, sizeof(*body), UNIX_DIAG_RQLEN, &queues, sizeof(queues));
	socket->exchange.is_unanswered = queues.udiag_wqueue;
	socket->role = body->udiag_state != ESTABLISHED ? SOCKET_LISTENS
	               : length                         ? SOCKET_ACCEPTED
	                                                : SOCKET_PAIRED;
}

static struct socket describe_unix(struct sockets *sockets, uint64_t inode)
{
	const struct unix_diag_req request = {
		.sdiag_family = AF_UNIX,
		.udiag_ino = (uint32_t)inode,
		.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN,
		.udiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE },
	};
	struct socket socket = { .family = AF_UNIX };

	ask(sockets, &request, sizeof(request), false, take_unix, &socket);
	return socket;
}

static struct socket *add_unix(struct sockets *sockets, uint64_t inode)
{
	struct socket socket = describe_unix(sockets, inode);

	if (socket.role == SOCKET_PAIRED) {
		if (!socket.id.idiag_cookie[0])
			return NULL; /* it has yet to be accepted */

		const struct socket peer = describe_unix(sockets, socket.id.idiag_cookie[0]);

		memcpy(socket.peer, peer.peer, sizeof(socket.peer));
		socket.role = *peer.peer ? SOCKET_OUTGOING : SOCKET_PAIRED;
	}
	return add(sockets, inode, &socket);
}

static struct socket *discover(struct sockets *sockets, const struct call *call, int fd, uint64_t inode)
{
	char path[64], name[32] = "";

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", call->tid, fd);
	if (getxattr(path, "system.sockprotoname", name, sizeof(name) - 1) < 0)
		return NULL;
	if (!strncmp(name, "UNIX", 4))
		return add_unix(sockets, inode);
	if (strncmp(name, "TCP", 3) != 0 && strncmp(name, "UDP", 3) != 0)
		return add(sockets, inode, &(struct socket){ .role = SOCKET_OTHER });
	if (clock_now_ns() < sockets->next_listing_ns)
		return NULL;
	list_inet(sockets, (struct socket){ .family = strstr(name, "v6") ? AF_INET6 : AF_INET,
	                                    .protocol = *name == 'T' ? IPPROTO_TCP : IPPROTO_UDP });
	return look_up(sockets, inode);
}

struct socket *sockets_find(struct sockets *sockets, const struct call *call, int fd, uint64_t inode)
{
	struct socket *socket = look_up(sockets, inode);

	/* Nothing tells us of a socket that closes, so a full table starts afresh. */
	if (!socket && sockets->count == SOCKETS_MAX && clock_now_ns() >= sockets->next_listing_ns) {
		hash_table_release(&sockets->table);
		sockets->table = (struct hash_table){ 0 };
		sockets->count = 0;
	}
	if (!socket)
		socket = discover(sockets, call, fd, inode);
	if (socket && socket->protocol && !*socket->peer)
		name_inet_peer(socket);
	return socket;
}

static void take_counters(struct sockets *sockets, struct nlmsghdr *reply, struct socket *socket)
{
	const struct inet_diag_msg *body = NLMSG_DATA(reply);
	struct tcp_info info = { 0 };

	(void)sockets;
	read_attribute(reply, sizeof(*body), INET_DIAG_INFO, &info, sizeof(info));
	exchange_update(&socket->exchange,
	                &(struct tcp_counters){ info.tcpi_bytes_sent, info.tcpi_bytes_received,
	                                        info.tcpi_unacked, info.tcpi_last_data_sent,
	                                        info.tcpi_last_data_recv, info.tcpi_last_ack_recv });
	if (body->idiag_state == SYN_SENT || body->idiag_state == CLOSE_WAIT)
		socket->exchange.is_unanswered = body->idiag_state == SYN_SENT;
	socket->role = SOCKET_OUTGOING;
}

void sockets_refresh(struct sockets *sockets, struct socket *socket)
{
	const struct inet_diag_req_v2 request = { socket->family, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1),
		                                  .idiag_states = ~0u, .id = socket->id };

	if (socket->role != SOCKET_OUTGOING)
		return;
	if (socket->family == AF_UNIX) {
		socket->exchange = describe_unix(sockets, socket->link.hash).exchange;
	} else if (socket->protocol == IPPROTO_TCP) {
		socket->role = SOCKET_OTHER; /* no reply means that it has closed */
		ask(sockets, &request, sizeof(request), false, take_counters, socket);
	}
}

void sockets_close(struct sockets *sockets)
{
	if (sockets->is_open)
		close(sockets->fd);
	hash_table_release(&sockets->table);
	free(sockets->all);
}
